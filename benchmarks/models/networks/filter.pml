/* Peterson's filter lock for N processes, which lets none of them starve. */
byte level[N], victim[N], inside;
#define BELOW(q) (q >= N || q == _pid || level[q % N] < level[_pid])
#define PASSES (victim[level[_pid]] != _pid || BELOW(0) && BELOW(1) && BELOW(2) && BELOW(3) && BELOW(4) && BELOW(5) && BELOW(6))

active [N] proctype process() {
  do
  :: level[_pid]++;
     victim[level[_pid]] = _pid;
     if
     :: level[_pid] < N - 1 && PASSES
     :: d_step { level[_pid] == N - 1 && PASSES -> assert(inside == 0); inside = _pid + 1 };
        d_step { inside = 0; level[_pid] = 0 }
     fi
  od
}

#ifdef LTL
ltl served { [] (level[0] > 0 -> <> (inside == 1)) }
#endif
