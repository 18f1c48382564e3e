/* A lock server that grants requests in the order of their arrival. */
chan requests = [N] of { byte };
chan releases = [1] of { bit };
chan grants[N] = [1] of { bit };
byte holding;

active [N] proctype client() {
  chan mine = grants[_pid];
  xr mine;
  do
  :: requests!_pid;
     d_step { mine?_; holding++; assert(holding == 1) };
     d_step { holding--; releases!0 }
  od
}

active proctype server() {
  byte from;
  xr requests; xr releases;
  do
  :: d_step { requests?from; grants[from]!0; from = 0 };
     releases?_
  od
}
