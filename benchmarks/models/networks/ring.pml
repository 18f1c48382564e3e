/* Chang and Roberts's election on a ring in which every node stands, with the numbers falling. */
mtype = { candidate, elected };
chan link[N] = [N + 1] of { mtype, byte };

active [N] proctype node() {
  chan in = link[(_pid + N - 1) % N];
  chan out = link[_pid];
  byte own = N - 1 - _pid, n;
  xr in; xs out;
  out!candidate, own;
  do
  :: in?candidate, n ->
     if
     :: n > own -> out!candidate, n
     :: n == own -> assert(own == N - 1); out!elected, 0; in?elected, _; break
     :: else
     fi
  :: in?elected, _ -> out!elected, 0; break
  od
}
