/* Dining philosophers who ask each fork by message. A fork answers and is dropped at once. */
#define FIRST(i)  (ORDERED && i == N - 1 -> 0 : i)
#define SECOND(i) (ORDERED && i == N - 1 -> i : (i + 1) % N)
#ifndef ORDERED
#define ORDERED 1
#endif

chan asks[N] = [2] of { byte };
bool held[N];
byte forks[N];  /* 0 while thinking, then one more than the forks in hand */

active [N] proctype philosopher() {
  do
  :: d_step { forks[_pid] == 0 -> forks[_pid] = 1; asks[FIRST(_pid)]!_pid }
  :: d_step { forks[_pid] == 3 -> forks[_pid] = 0; held[FIRST(_pid)] = false; held[SECOND(_pid)] = false }
  od
}

active [N] proctype fork() {
  byte who;
end:
  do
  :: d_step {
       !held[_pid - N] && nempty(asks[_pid - N]) ->
       asks[_pid - N]?who;
       held[_pid - N] = true;
       forks[who]++;
       if
       :: forks[who] == 2 -> asks[SECOND(who)]!who
       :: else -> assert(forks[(who + 1) % N] != 3 && forks[(who + N - 1) % N] != 3)
       fi;
       who = 0
     }
  od
}
