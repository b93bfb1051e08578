/* The reservations of C programs' pushes (detail/c/pipes.hpp), with three warps and one receiver.
 *
 * Each warp tries two pushes. It may be stopped in its callback, and the host then gives its
 * reservation back, at any later time. pipe.pml checks what happens to the records.
 *
 * Checks: a push that has reserved finds room at once; in the end, all room can be reserved again.
 * Leaves out: fences, closing, and Senders, beside which a push may have to wait.
 *
 * BUG=1  A push looks for room at the tail, as if nothing were reserved.
 * BUG=2  It moves `reserved` on without comparing it.
 * BUG=3  The host gives nothing back.
 */

#ifndef BUG
#define BUG 0
#endif
#ifndef CAPACITY
#define CAPACITY 2
#endif

#define has_room(number) (stamp[(number) % CAPACITY] >= (number) / CAPACITY * 2)

byte tail, head, reserved, returned;
byte stamp[CAPACITY];
byte ended;

active [3] proctype warp() {
  byte tries, given_back, made, next;
  do
  :: tries == 2 -> break
  :: tries < 2 ->
     given_back = returned;
     made = reserved;
     next = (made > tail + given_back -> made - given_back : tail);
     if
     :: has_room((BUG == 1 -> tail : next))
     :: else -> tries++; goto again
     fi;
     if
     :: d_step { reserved == made || BUG == 2; reserved = next + 1 + given_back }
     :: reserved != made && BUG != 2 -> goto again
     fi;
     if
     :: returned = returned + (BUG == 3 -> 0 : 1); break
     :: d_step { assert(has_room(tail)); next = tail; tail++ }
     fi;
     stamp[next % CAPACITY] = next / CAPACITY * 2 + 1;
     tries++;
again:
     atomic { given_back = 0; made = 0; next = 0 }
  od;
  ended++
}

active proctype receiver() {
  do
  :: stamp[head % CAPACITY] > head / CAPACITY * 2 ->
     head++;
     stamp[(head - 1) % CAPACITY] = (head - 1) / CAPACITY * 2 + 2
  :: ended == 3 && head == tail -> break
  od;
  assert(reserved - returned == tail)
}
