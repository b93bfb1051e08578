/* TurnMutex (mutex.hpp), which is behind TicketMutex and QueueMutex.
 *
 * Threads lock and unlock without end, starting from zeros, so the turns wrap.
 *
 * Checks: mutual exclusion; threads enter in the order in which they took their turns; while the
 * mutex is held, the ids table gives every waiter the holder's id; no deadlock.
 * Leaves out: fences (Spin is sequentially consistent), sleeping, deadlines, and whom a fault names
 * in the middle of a handover.
 *
 * BUG=1  A turn is taken with a load and a store.
 * BUG=2  The wait compares turns by order, which fails at the wrap.
 * BUG=3  A waiter leaves its id before it is near the head.
 * BUG=4  Unlock calls the next turn in its own slot.
 */

#ifndef BUG
#define BUG 0
#endif
#ifndef THREADS
#define THREADS 3
#endif
#ifndef SLOTS
#define SLOTS 2
#endif

/* Threads differ only in their ids. ROTATE=1 makes them take turns in rotation, which drops the
 * permutations and so allows more waiters than the ids table has places. */
#ifndef ROTATE
#define ROTATE 0
#endif

#if SLOTS < 4
#define IDS 4
#else
#define IDS (2 * SLOTS)
#endif

/* Stands for 2^32. */
#define TURNS (2 * IDS)

#if THREADS + SLOTS > TURNS
#error "a waiter must be less than TURNS ahead of its slot"
#endif

#define after(turn) (((turn) + 1) % TURNS)
#define minus(a, b) (((a) + TURNS - (b)) % TURNS)
#define holder_id (_pid + 1)

byte next;
byte slots[SLOTS];
byte ids[IDS];

/* Not part of the protocol. */
chan waiting = [THREADS] of { byte };
byte holders, rotation;
hidden byte first_come, named, own, behind, s;

#define slot slots[turn % SLOTS]
#if BUG == 2
#define called (slot >= turn)
#else
#define called (slot == turn)
#endif

/* Runs current_turn for each waiter. One step is enough, as no slot changes under a holder. */
inline check_named_holder() {
  own = after(turn);
  do
  :: own == next -> break
  :: else ->
     behind = TURNS - 1;
     for (s : 0 .. SLOTS - 1) {
       behind = (minus(own, slots[s]) < behind -> minus(own, slots[s]) : behind)
     }
     named = ids[minus(own, behind) % IDS];
     assert(named == holder_id);
     own = after(own)
  od
}

inline lock() {
  d_step {
    !ROTATE || rotation == _pid;
    rotation = (rotation + ROTATE) % THREADS;
    waiting ! holder_id;
    turn = next;
#if BUG == 1
  }
  d_step {
#endif
    next = after(turn)
  }
#if BUG != 3
  minus(turn, slot) < IDS;
#endif
  ids[turn % IDS] = holder_id;
  d_step {
    called;
    holders++;
    assert(holders == 1);
    waiting ? first_come;
    assert(first_come == holder_id)
  }
}

inline unlock() {
  d_step {
    check_named_holder();
    holders--;
#if BUG == 4
    slot = after(turn);
#else
    slots[after(turn) % SLOTS] = after(turn);
#endif
    turn = 0
  }
}

active [THREADS] proctype thread() {
  byte turn;
  do
  :: lock();
     unlock()
  od
}
