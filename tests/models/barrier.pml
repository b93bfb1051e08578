/* DefaultBarrier (default_barrier.hpp), with one level and with two.
 *
 * Launches follow each other without end on the same counters, with no reset. Each has any number
 * of nodes from 1 to NODES and any number of phases from 1 to PHASES, so the counters wrap.
 *
 * Checks: nobody passes a phase before all have arrived in it; no deadlock; a launch leaves every
 * counter at the start of a phase.
 * Leaves out: fences (Spin is sequentially consistent), the threads within a node and their gate,
 * the cluster's hardware barrier, several tasks in one launch, and deadlines.
 *
 * BUG=1  A node reads its phase after its first arrival.
 * BUG=2  The wait compares phases by order, which fails at the wrap.
 * BUG=3  Weights assume that every group is full.
 * BUG=4  The first of a group adds to the root, not the last.
 * BUG=5  A node takes both sets of roots to be in the same phase.
 */

#ifndef BUG
#define BUG 0
#endif
#ifndef NODES
#define NODES 4
#endif
#ifndef PHASES
#define PHASES 3
#endif
#ifndef MOST_FLAT
#define MOST_FLAT 2
#endif
#ifndef GROUP_SIZE
#define GROUP_SIZE 2
#endif
#ifndef COPIES
#define COPIES 2
#endif

/* UNIT stands for 2^16 and WORD for 2^32. Both are powers of two. */
#define UNIT 4
#ifndef WORD
#define WORD 16
#endif

#define groups_of(count) (((count) + GROUP_SIZE - 1) / GROUP_SIZE)
#define arrival_weight(rank, count) ((rank) == 0 -> UNIT - ((count) - 1) : 1)
#define same_phase(a, b) (((a) ^ (b)) < UNIT)
#define plus(a, b) (((a) + (b)) % WORD)

#if MOST_FLAT > UNIT || GROUP_SIZE > UNIT || groups_of(NODES) > UNIT
#error "a counter serves at most UNIT members"
#endif

#define GROUP(g) (g)
#define ROOT_OF(set, copy) (GROUP(groups_of(NODES)) + (set) * COPIES + (copy))
#define ROOT(copy) ROOT_OF(passed % 2, copy)
#define COUNTERS ROOT_OF(2, 0)

byte counter[COUNTERS];
byte nodes, phases;
hidden byte before;

/* Not part of the protocol: how many nodes have arrived in each phase of this launch. */
byte arrived[PHASES];

#define groups groups_of(nodes)
#define group (rank % groups)
#define own_copy (nodes <= MOST_FLAT -> 0 : rank % COPIES)
#define watched ROOT(own_copy)
#define own_phase phase[passed % 2]

#if BUG == 2
#define has_left(phase) (counter[watched] / UNIT > (phase) / UNIT)
#else
#define has_left(phase) (!same_phase(counter[watched], phase))
#endif

#if BUG == 3
#define members GROUP_SIZE
#else
#define members ((nodes - group + groups - 1) / groups)
#endif

inline arrive() {
  arrived[passed]++;
  if
  :: nodes <= MOST_FLAT ->
     counter[ROOT(0)] = plus(counter[ROOT(0)], arrival_weight(rank, nodes))
  :: else ->
     before = counter[GROUP(group)];
     counter[GROUP(group)] = plus(before, arrival_weight(rank / groups, members));
#if BUG == 4
     copies_left = (rank < groups -> COPIES : 0)
#else
     copies_left = (same_phase(before, counter[GROUP(group)]) -> 0 : COPIES)
#endif
  fi
}

/* One copy a step, so a group may reach a copy for the next phase before another group has reached
 * it for this one. */
inline add_to_root() {
  counter[ROOT(COPIES - copies_left)] =
      plus(counter[ROOT(COPIES - copies_left)], arrival_weight(group, groups));
  copies_left--
}

inline pass() {
  assert(arrived[passed] == nodes);
  /* Forgetting a set's last phase merges states that behave alike. */
  own_phase = (passed + 2 < phases -> plus(own_phase, UNIT) : 0);
  passed++
}

proctype node(byte rank) {
  byte phase[2], passed, copies_left;
  bool waits;

#if BUG == 1
  d_step { arrive(); waits = true }
#endif
  /* Faster nodes may have arrived already, so the lower part of `phase` can be anything. */
  phase[0] = counter[ROOT_OF(0, own_copy)];
  phase[1] = (phases > 1 -> counter[ROOT_OF(BUG != 5, own_copy)] : 0);
  do
  :: d_step { !waits && passed < phases; arrive(); waits = true }
  :: d_step { copies_left > 0; add_to_root() }
  :: d_step { waits && copies_left == 0 && has_left(own_phase); pass(); waits = false }
  :: passed == phases -> break
  od
}

init {
  byte i;
  do
  :: atomic {
       select(nodes : 1 .. NODES);
       select(phases : 1 .. PHASES);
       for (i : 0 .. nodes - 1) { run node(i) }
     }
     d_step {
       _nr_pr == 1;
       for (i : 0 .. COUNTERS - 1) { assert(counter[i] % UNIT == 0) }
       for (i : 0 .. PHASES - 1) { arrived[i] = 0 }
       nodes = 0;
       phases = 0
     }
  od
}
