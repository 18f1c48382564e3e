/* A token goes round a ring. A station that wants it keeps it for one turn, so each gets it in the end. */
chan link[N] = [1] of { bit };
byte sending;

active [N] proctype station() {
  chan in = link[(_pid + N - 1) % N];
  chan out = link[_pid];
  xr in; xs out;
  if
  :: _pid == 0 -> out!0
  :: else
  fi;
idle:
  do
  :: d_step { in?_; out!0 }
  :: true -> break
  od;
waiting:
  atomic { in?_; sending++; assert(sending == 1) };
turn:
  atomic { sending--; out!0 };
  do
  :: d_step { in?_; out!0 }
  :: true -> goto idle
  od
}

#ifdef LTL
ltl served { [] (station[0]@waiting -> <> station[0]@turn) }
#endif
