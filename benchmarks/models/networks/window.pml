/* Go-back-N over channels that lose. Each frame carries its place in a count that the receiver checks.
   As is usual in Promela, a message is lost as it is sent. */
#define SPACE (N + 1)
chan down = [3] of { byte, byte };
chan up = [3] of { byte };

active proctype sender() {
  byte base, sent, flying, next;
  do
  :: atomic {
       sent < N ->
       if
       :: nfull(down) -> down!(base + sent) % SPACE, (base + sent) % (2 * SPACE)
       :: true
       fi;
       sent++;
       flying = (sent > flying -> sent : flying)
     }
  :: d_step { sent > 0 -> sent = 0 }
  :: d_step {
       up?next;
       next = (next + 2 * SPACE - base) % SPACE;
       if
       :: next <= flying -> base = (base + next) % (2 * SPACE); flying = flying - next; sent = (sent > next -> sent - next : 0)
       :: else
       fi;
       next = 0
     }
  od
}

active proctype receiver() {
  byte expected, number, payload;
  do
  :: atomic {
       down?number, payload;
       if
       :: number == expected % SPACE -> assert(payload == expected); expected = (expected + 1) % (2 * SPACE)
       :: else
       fi;
       number = 0; payload = 0;
       if
       :: nfull(up) -> up!expected % SPACE
       :: true
       fi
     }
  od
}
