/* Two-phase commit, with a channel each way for each member. */
mtype = { prepare, commit, abort };
chan orders[N] = [2] of { mtype };
chan votes[N] = [1] of { bool };
bool committed, aborted;

active [N] proctype member() {
  chan in = orders[_pid];
  chan out = votes[_pid];
  xr in; xs out;
  if
  :: atomic { in?prepare -> out!true };
     if
     :: d_step { in?commit -> committed = true; assert(!aborted) }
     :: d_step { in?abort -> aborted = true; assert(!committed) }
     fi
  :: atomic { in?prepare -> out!false; aborted = true; assert(!committed) };
     in?_
  fi
}

active proctype coordinator() {
  byte i, heard;
  bool yes, agreed = true;
  atomic { for (i : 0 .. N - 1) { orders[i]!prepare }; i = 0 };
  do
#define HEAR(k) :: d_step { k < N && nempty(votes[k % N]) -> votes[k % N]?yes; heard++; agreed = agreed && yes; yes = false }
  HEAR(0) HEAR(1) HEAR(2) HEAR(3) HEAR(4) HEAR(5) HEAR(6) HEAR(7) HEAR(8) HEAR(9) HEAR(10) HEAR(11)
  :: heard == N -> break
  od;
  atomic { for (i : 0 .. N - 1) { orders[i]!(agreed -> commit : abort) }; i = 0 }
}
