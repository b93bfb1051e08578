/* Mutex (mutex.hpp). Threads lock and unlock without end, starting from zeros, so the turns wrap.
 *
 * Each thread has a cache, which another's critical section makes stale and an acquire empties.
 *
 * Checks: mutual exclusion; no thread enters with a stale cache; the word names the holder; only
 * one waiter polls, and the next is called; no deadlock.
 * Leaves out: the release's fence, keys that change hands, sleeping and deadlines; and starvation,
 * as any thread may give way here, whether or not a waiter is impatient.
 *
 * BUG=1  The word is tried with a load and a store.
 * BUG=2  Threads of two grids have the same name.
 * BUG=3  The first waiter never calls the next.
 * BUG=4  A new holder leaves the last one's name in the word.
 * BUG=5  A waiter polls before its turn.
 */

#ifndef BUG
#define BUG 0
#endif
#define THREADS 3
#define SLOTS 2
/* Stands for 2^32. */
#define TURNS 8
#define HELD 1

#if BUG == 2
#define own_name (2 * (_pid % 2 + 1))
#else
#define own_name (2 * (_pid + 1))
#endif

byte word, next;
byte slots[SLOTS];

/* Not part of the protocol. */
bool stale[THREADS];
byte holders, pollers, head;
hidden byte other;

inline try_word() {
#if BUG == 1
  before = word;
  word = word | HELD
#else
  d_step { before = word; word = word | HELD }
#endif
}

inline take_in_turn() {
  d_step { turn = next; next = (next + 1) % TURNS }
  d_step { BUG == 5 || slots[turn % SLOTS] == turn; pollers++; assert(pollers == 1) }
  /* A poll that fails changes nothing. */
  d_step { !(word & HELD); before = word; word = word | HELD; pollers--; head = (turn + 1) % TURNS }
#if BUG != 3
  slots[(turn + 1) % SLOTS] = (turn + 1) % TURNS
#endif
}

active [THREADS] proctype thread() {
  byte before, turn;
  do
  :: try_word();
     if
     :: before & HELD -> take_in_turn()
     :: !(before & HELD) ->
        /* Now and then it gives the word back. */
        word = word - HELD;
        take_in_turn()
     :: !(before & HELD)
     fi;
     if
     :: before != own_name ->
        stale[_pid] = false;
#if BUG != 4
        word = own_name | HELD
#endif
     :: else
     fi;
     d_step {
       holders++;
       assert(holders == 1);
       assert(!stale[_pid]);
       assert(slots[head % SLOTS] == head);
       assert(word == (own_name | HELD));
       for (other : 0 .. THREADS - 1) { stale[other] = other != _pid }
     }
     d_step { holders--; word = own_name; before = 0; turn = 0 }
  od
}
