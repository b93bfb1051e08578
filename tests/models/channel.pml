/* Channel (channel.hpp), with values of two words, on a ring of nodes.
 *
 * Each node sends element 0 in every round and element 1 in one round between wraps, and receives
 * them from both neighbours. The memory starts with rubbish under tags that will be used. The
 * round's number wraps twice.
 *
 * Checks: each word of a received value is the one sent in that round, so none is torn or stale; no
 * deadlock. With ONE_WAY=1 a node hears only its left neighbour, which breaks the callers' contract
 * and lets a sender overrun; a receive may then end in a fault, but still never in a wrong value.
 * Leaves out: fences (Spin is sequentially consistent), the threads within a node, deadlines, going
 * on After an earlier task, and the inside of the grid barrier, which barrier.pml covers.
 *
 * BUG=1  The wrap does not clear the memory.
 * BUG=2  A receiver checks the tag of the first word only.
 * BUG=3  All rounds share one buffer.
 * BUG=4  No barrier comes before the clearing.
 * BUG=5  No barrier comes after the clearing.
 */

#ifndef BUG
#define BUG 0
#endif
#ifndef NODES
#define NODES 3
#endif
#ifndef ONE_WAY
#define ONE_WAY 0
#endif

/* Stands for 2^32. With 8, element 0 overwrites all its old tags before they come round again, so
 * only element 1 depends on the clearing. */
#ifndef ROUNDS
#define ROUNDS 8
#endif

#define STEPS (2 * (ROUNDS - 1) + 3)
#define WIDTH 2
#define PARTS 2
#define WORDS (2 * NODES * WIDTH * PARTS)

#if BUG == 3
#define buffer 0
#else
#define buffer (round % 2)
#endif
#define locate(node, element) (((buffer * NODES + (node)) * WIDTH + (element)) * PARTS)

#define left ((_pid + NODES - 1) % NODES)
#define right ((_pid + 1) % NODES)
#define rare_round (round == 2)

/* Differs for every step, node and element, and from cleared memory and rubbish. */
#define sent_by(node, element) (1 + (step * NODES + (node)) * WIDTH + (element))
#define RUBBISH 255

#if STEPS * NODES * WIDTH >= RUBBISH
#error "values must fit in a byte"
#endif

/* tag[i] and data[i] are the halves of one word, and are only accessed in one step. */
byte tag[WORDS] = 1;
byte data[WORDS] = RUBBISH;

byte arrivals;
bit sense;
bool faulted;

/* A fault ends the task on every node. */
#if ONE_WAY
#define OR_FAULT_IF(condition) :: atomic { faulted || (condition) -> faulted = true; goto done }
#else
#define OR_FAULT_IF(condition)
#endif

inline grid_sync() {
  d_step {
    own_sense = !sense;
    arrivals = (arrivals + 1) % NODES;
    sense = (arrivals == 0 -> own_sense : sense)
  }
  if
  :: sense == own_sense
  OR_FAULT_IF(false)
  fi
}

inline restart(clears) {
#if BUG != 4
  grid_sync();
#endif
  /* Grid::range deals out the words in turn, so a node clears those of other nodes too. */
  i = _pid;
  do
  :: d_step { clears && i < WORDS; tag[i] = 0; data[i] = 0; i = i + NODES }
  :: else -> break
  od;
#if BUG != 5
  grid_sync();
#endif
  round = 1
}

inline store(element, part) {
  d_step {
    tag[locate(_pid, element) + part] = round;
    data[locate(_pid, element) + part] = sent_by(_pid, element)
  }
}

inline send(element) {
  store(element, 0);
  store(element, 1)
}

/* A poll that fails has no effect, so a receive is just the loads of the poll that succeeds. */
inline load(node, element, part) {
  if
  :: d_step {
       tag[locate(node, element) + part] == round || (BUG == 2 && part > 0);
       assert(data[locate(node, element) + part] == sent_by(node, element))
     }
  OR_FAULT_IF(tag[locate(node, element) + part] > round)
  fi
}

inline receive(element) {
  load(left, element, 0);
  load(left, element, 1);
#if !ONE_WAY
  load(right, element, 0);
  load(right, element, 1)
#endif
}

active [NODES] proctype member() {
  byte round, step, i;
  bit own_sense;

  restart(true);
  do
  :: step < STEPS ->
     send(0);
     if
     :: rare_round -> send(1); receive(1)
     :: else
     fi;
     receive(0);
     d_step { step++; round = (round + 1) % ROUNDS }
     if
     :: round == 0 -> restart(BUG != 1)
     :: else
     fi
  :: else -> break
  od;
done:
  skip
}
