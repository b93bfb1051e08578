/* A pipe (abi/pipe.hpp), with two senders, two receivers and one who closes it.
 *
 * Each sender sends two records, so the slots go round. The pipe is closed after them, or with
 * CLOSE_EARLY=1 at any time.
 *
 * Checks: each record that was sent is received once, with its value, and a receiver gets each
 * sender's in order; a receiver hears "closed" only when no record is left; no deadlock.
 * Leaves out: fences (Spin is sequentially consistent), deadlines, and a service's peeking.
 *
 * BUG=1  The stamp is released before the record is written.
 * BUG=2  A sender moves the tail on without comparing it.
 * BUG=3  Closing sets no bit in the tail.
 * BUG=4  A receiver takes any empty slot of a closed pipe for its end.
 * BUG=5  A slot is passed on before its record is read.
 */

#ifndef BUG
#define BUG 0
#endif
#ifndef CAPACITY
#define CAPACITY 2
#endif
#ifndef CLOSE_EARLY
#define CLOSE_EARLY 0
#endif

#define EACH 2
#define CLOSED 128
#define slot (at % CAPACITY)
#define waiting (at / CAPACITY * 2)

byte tail, head, end;
byte stamp[CAPACITY];
byte record[CAPACITY];

/* For the checks: what each number's record must be, and the counts. */
byte expected[2 * EACH];
byte sent, senders_done, receivers_done;

active [2] proctype sender() {
  byte at, count;
  do
  :: count == EACH -> break
  :: else ->
     at = tail;
     if
     :: at >= CLOSED -> break
     :: else
     fi;
     /* A look that finds the pipe full has no effect, so it only waits for a change. */
     if
     :: stamp[slot] >= waiting
     :: tail != at -> goto again
     fi;
     if
     :: d_step { tail == at || BUG == 2; tail = at + 1; expected[at] = 1 + _pid * EACH + count; sent++ }
     :: tail != at && BUG != 2 -> goto again
     fi;
#if BUG == 1
     stamp[slot] = waiting + 1;
     record[slot] = 1 + _pid * EACH + count;
#else
     record[slot] = 1 + _pid * EACH + count;
     stamp[slot] = waiting + 1;
#endif
     count++;
again:
     at = 0
  od;
  senders_done++
}

active [2] proctype receiver() {
  byte at, value;
  byte latest[2];
  do
  :: at = head;
     if
     :: stamp[slot] > waiting
     :: head != at -> goto again
     :: stamp[slot] <= waiting && (end == at + 1 || (BUG == 4 && end != 0)) -> break
     fi;
     if
     :: d_step { head == at; head = at + 1 }
     :: head != at -> goto again
     fi;
#if BUG == 5
     stamp[slot] = waiting + 2;
     value = record[slot];
#else
     value = record[slot];
     stamp[slot] = waiting + 2;
#endif
     d_step {
       assert(value == expected[at] && value > latest[(expected[at] - 1) / EACH]);
       latest[(expected[at] - 1) / EACH] = value;
       value = 0
     }
again:
     at = 0
  od;
  receivers_done++
}

active proctype closer() {
  byte at, received;
  CLOSE_EARLY || sent == 2 * EACH;
  d_step { at = tail; tail = (BUG == 3 -> tail : tail + CLOSED) }
  end = at + 1;
  senders_done == 2 && receivers_done == 2 || BUG == 3 && receivers_done == 2;
  d_step { received = head; assert(received == sent) }
}
