/* The task queue and parking (queue.hpp): Fetcher (fetch.hpp), complete_task (node_loop.hpp), and
 * the host's TaskQueue and Engine.
 *
 * The host submits up to TICKETS tasks to a ring of SLOTS, in up to LAUNCHES launches. Between two
 * submits it may retire, close, and with CANCEL=1 once cancel a ticket and all later ones. GRID,
 * PIN and AFTER have a bit for each ticket that may be a grid task, be pinned, or name an earlier
 * one. At any point the host may stop, wait for all tickets, and only then close.
 *
 * A Sample is a snapshot whose words are then reloaded singly, in any order, until the node reacts.
 * That gives the same values as loads without order. A reaction that would change nothing is not
 * enabled, so a lost wake-up is a deadlock.
 *
 * Checks: every ticket ends exactly once, from its own Call; a grid task runs on all nodes, after
 * all earlier tasks and before all later ones; a task runs after those that it follows; a pinned
 * task runs on its node; a task does not run after a skipped one that it names, nor after any that
 * it is ordered after if it was cancelled too; no deadlock; all nodes leave in the end.
 * Leaves out: fences (Spin is sequentially consistent), the lanes of a node, all but two words of
 * a Call, what tasks do, the init task, halting, lone and one-task launches, the wrap of counts,
 * real time, and livelock.
 *
 * BUG=1   Any closed mark ends the run, whatever its count.
 * BUG=2   A mark at the launch's first ticket ends the run. This shows only with LAUNCH_FIRST=1,
 *         where the host launches before it writes the first task; Engine does so afterwards.
 * BUG=3   A node beyond the run tells the others to leave without waiting for `ended`.
 * BUG=4   An offer is never withdrawn.
 * BUG=5   Only the header's lap bit is tested.
 * BUG=6   A launch counts posts from 0.
 * BUG=7   The first node to finish a grid task ends it, not the last.
 * BUG=8   A skip does not make a waiting node read its Call again.
 * BUG=9   The host cancels earlier tickets first.
 * BUG=10  `done` is written before `ended`.
 * BUG=11  `done` is stored, not raised, so a node that is a lap late puts an earlier ticket back.
 * BUG=12  The host is told of a grid task's end before `ended` is, so a new task can hide its skip.
 */

#ifndef BUG
#define BUG 0
#endif
#ifndef NODES
#define NODES 2
#endif
#ifndef SLOTS
#define SLOTS 2
#endif
#ifndef TICKETS
#define TICKETS 3
#endif
#ifndef LAUNCHES
#define LAUNCHES 1
#endif
#ifndef GRID
#define GRID 0
#endif
#ifndef PIN
#define PIN 0
#endif
#ifndef AFTER
#define AFTER 0
#endif
#ifndef CANCEL
#define CANCEL 0
#endif
/* Whether a node's copy of its Call may grow old. */
#ifndef AGE
#define AGE CANCEL
#endif
#ifndef LAUNCH_FIRST
#define LAUNCH_FIRST 0
#endif

#if TICKETS > 7 || LAUNCHES > 7 || NODES > 4
#error "the fields of a word are too narrow"
#endif

#define bit_of(n) (1 << (n))
#define has(word, bits) (((word) & (bits)) != 0)

/* Every word of a Call has LAP, and USED so that it differs from 0, which in a Sample stands for
 * any word of the other lap. */
#define LAP 8
#define USED 16
#define lap_of(ticket) ((ticket) / SLOTS % 2 * LAP)
#define if_of(lap, word) (((word) & LAP) == (lap) -> (word) : 0)

/* A header's task is the ticket that it was written for. */
#define task_of(word) ((word) & 7)
#define GRID_CALL 32
#define WAITS_CALL 64
#define FOLLOWS_CALL 128
#define PINNED_CALL 256
#define CANCELLED_CALL 512

#define route_word(launch, awaited, node) ((launch) | (awaited) << 5 | (node) << 8)
#define launch_of(word) ((word) & 7)
#define awaited_of(word) ((word) >> 5 & 7)
#define node_of(word) ((word) >> 8)

#define OFFER 16
#define REPLY 32
#define ONE_SKIPPED 16

/* HostQueue. A completion is 1 + its ticket. */
short slot_header[SLOTS], slot_route[SLOTS];
byte slot_follows[SLOTS], completion[SLOTS], submitted;

/* DeviceQueue. */
byte claimed, visible, ended, over, arrivals, post_ticket, done[SLOTS], offers[NODES];
short post_header;

/* The stream: each launch's arguments, and how often a node has left. */
byte launched, first_ticket[LAUNCHES + 1], first_posts[LAUNCHES + 1], departures;

/* Sets of tickets. The host reads `skipped` only for those whose completion it has seen. */
byte finished, skipped;

/* Not part of the protocol. For each pending ticket: the nodes that must run it and that have, the
 * tickets that it comes after, and those of them whose skip it must share. */
byte runs_on[TICKETS], ran_on[TICKETS], earlier[TICKETS], shares_skip[TICKETS];
#define ALL_NODES (bit_of(NODES) - 1)
#define ANY_NODE 0

hidden byte i;

/* Claim::State. */
#define UNREAD 0
#define CLEARED 1
#define READ 2
#define OFFERED 3
#define BEYOND 4

/* All that Fetcher uses of `looked_` and `visible_`. */
#define UNSEEN 0
#define AT_VISIBLE 1
#define BELOW_VISIBLE 2

mtype = { PARKED, LOOK, MAKE_OFFER, ACCEPT, POST, JOIN, RUN, TELL, COUNT, MARK, PUBLISH, CLAIM };

#define slot (claim % SLOTS)
#define next_lap ((posts + 1) % 2 * LAP)
#define reads (sight != UNSEEN)
#define made_offer offers[node_of(route)]

/* Fetcher::place_of. */
#define header_now (reads -> if_of(lap_of(claim), slot_header[slot]) : 0)
#if BUG == 5
#define route_now (reads -> slot_route[slot] | USED : 0)
#else
#define route_now (reads -> if_of(lap_of(claim), slot_route[slot]) : 0)
#endif
#define submitted_now (sight == AT_VISIBLE -> submitted : 0)
#define visible_now \
  (reads || state > CLEARED || claim > visible -> UNSEEN \
                                                : (claim == visible -> AT_VISIBLE : BELOW_VISIBLE))
#define ended_now (state == READ || state == BEYOND -> ended : 0)
#define over_now (over == number)
#define post_now if_of(next_lap, post_header)
#define offer_now (has(offers[me], OFFER) -> offers[me] : 0)
#define made_now (state == OFFERED -> made_offer : 0)

inline look() {
  step = LOOK;
  s_header = header_now; s_route = route_now; s_submitted = submitted_now;
  s_visible = visible_now; s_ended = ended_now; s_over = over_now;
  s_post = post_now; s_offer = offer_now; s_made = made_now
}

/* Forgetting the Sample merges states that behave alike. */
inline go(next_step) {
  step = next_step;
  s_header = 0; s_route = 0; s_submitted = 0;
  s_visible = 0; s_ended = 0; s_over = 0;
  s_post = 0; s_offer = 0; s_made = 0
}

inline forget_call(next_state) {
  state = next_state;
  sight = UNSEEN; header = 0; route = 0; follows = 0; old = false; impatient = false
}

/* Fetcher::react's tests, in its order. */
#define has_head (s_header != 0 && s_route != 0)
#define takes (step == LOOK && has_head)
#define joins (step == LOOK && !has_head && s_post != 0)
#define no_call (step == LOOK && !has_head && s_post == 0)
#define settles (no_call && state == OFFERED)
#define leaves (no_call && state != OFFERED && s_over)
#define accepts (no_call && state != OFFERED && !s_over && s_offer != 0)
#define undisturbed (no_call && !s_over && s_offer == 0)

#define has_turn \
  (follows == 0 && (!has(header, WAITS_CALL) || s_ended % ONE_SKIPPED >= awaited_of(route)))
#define renews (old || (BUG != 8 && has_turn && s_ended / ONE_SKIPPED != skips))
#define may_begin (undisturbed && state == READ && has_turn && !renews)
#define for_other_node \
  ((header & (PINNED_CALL | CANCELLED_CALL)) == PINNED_CALL && node_of(route) != me)

#if BUG == 1
#define is_closed (s_submitted % 2 == 1)
#else
#define is_closed (s_submitted == 2 * claim + 1)
#endif

/* The lowest slot in `follows`, and the ticket that it stands for. */
#define followed_slot (has(follows, 1) -> 0 : (has(follows, 2) -> 1 : (has(follows, 4) -> 2 : 3)))
#define followed (claim - (claim + SLOTS - followed_slot) % SLOTS)
#if SLOTS > 4
#error "followed_slot knows four slots"
#endif

#define is_grid has(running, GRID_CALL)
#define is_skipped has(running, CANCELLED_CALL)
#define owns (state == READ && ticket == claim)

inline start(call, its_ticket) {
  running = call;
  ticket = its_ticket;
  assert(task_of(running) == ticket);
  assert(!has(finished, bit_of(ticket)) && !has(ran_on[ticket], bit_of(me)));
  assert((earlier[ticket] & finished) == earlier[ticket]);
  assert(is_skipped || runs_on[ticket] == ANY_NODE || has(runs_on[ticket], bit_of(me)));
  assert(is_skipped || !has(shares_skip[ticket], skipped));
  ran_on[ticket] = ran_on[ticket] | bit_of(me);
  sight = UNSEEN
}

/* The header of a post goes first, which is the harder order for those that join. */
inline begin() {
  if
  :: for_other_node -> go(MAKE_OFFER)
  :: else ->
     start(header, claim);
     if
     :: is_grid -> post_header = header & ~LAP | next_lap; go(POST)
     :: else -> go(RUN)
     fi
  fi
}

#define is_ours (launch_of(s_route) == number)
#define is_ready (state == CLEARED || !has(s_header, WAITS_CALL | FOLLOWS_CALL))

inline take(grows_old) {
  if
  :: sight == AT_VISIBLE ->
     i = (s_submitted / 2 > claim -> s_submitted / 2 : claim + 1);
     if
     :: is_ours && is_ready && has(s_header, GRID_CALL) -> unpublished = i
     :: else -> visible = i
     fi
  :: else
  fi;
  sight = UNSEEN;
  if
  :: is_ours ->
     header = s_header;
     route = s_route;
     follows = (has(header, FOLLOWS_CALL) -> slot_follows[slot] : 0);
     old = grows_old;
     if
     :: is_ready -> state = READ; begin()
     :: else -> state = READ; look()
     fi
  :: else -> forget_call(BEYOND); look()
  fi
}

/* An impatient node is one whose refusals reach kPatience. */
inline offer(loses_patience) {
  if
  :: made_offer == 0 -> made_offer = OFFER | claim; state = OFFERED; impatient = loses_patience
  :: else
  fi;
  look()
}

inline accept(word) {
  if
  :: offers[me] == word -> offers[me] = REPLY | claim; claim = word % OFFER; forget_call(UNREAD)
  :: else
  fi
}

inline finish() {
  assert(!has(finished, bit_of(ticket)));
  finished = finished | bit_of(ticket);
  skipped = skipped | (is_skipped -> bit_of(ticket) : 0);
  assert(BUG == 7 || runs_on[ticket] != ALL_NODES || ran_on[ticket] == ALL_NODES);
  runs_on[ticket] = 0; ran_on[ticket] = 0; earlier[ticket] = 0; shares_skip[ticket] = 0
}

/* complete_task's last part. */
inline move_on() {
  if
  :: owns -> step = (unpublished != 0 -> PUBLISH : CLAIM); forget_call(UNREAD)
  :: else -> look()
  fi;
  running = 0;
  ticket = 0
}

/* Nobody reads `done` unless a task follows another. */
#define MARKS (PIN || AFTER)
#define counts_first (BUG != 12 && is_grid)

inline tell() { completion[ticket % SLOTS] = ticket + 1 }
inline count() { ended = ended + (is_skipped -> ONE_SKIPPED + 1 : 1) }

inline mark() {
  if
  :: MARKS && (BUG == 11 || done[ticket % SLOTS] <= ticket) -> done[ticket % SLOTS] = ticket + 1
  :: else
  fi
}

proctype node(byte me) {
  mtype step = PARKED;
  byte number, posts, unpublished, claim, state, sight, skips, follows, ticket, pending_offer;
  short header, route, running;
  bool old, impatient;

  /* The Sample. */
  short s_header, s_route, s_post;
  byte s_submitted, s_visible, s_ended, s_offer, s_made;
  bool s_over;

  /* A node that is stuck keeps the host from its end, so this label hides no deadlock. */
end:
  do
  :: d_step {
       step == PARKED && launched > number && departures >= number * NODES;
       number++;
       claim = first_ticket[number] + me;
       posts = (BUG == 6 -> 0 : first_posts[number]);
       look()
     }

  :: d_step { step == LOOK && s_header != header_now; s_header = header_now }
  :: d_step { step == LOOK && s_route != route_now; s_route = route_now }
  :: d_step { step == LOOK && s_submitted != submitted_now; s_submitted = submitted_now }
  :: d_step { step == LOOK && s_visible != visible_now; s_visible = visible_now }
  :: d_step { step == LOOK && s_ended != ended_now; s_ended = ended_now }
  :: d_step { step == LOOK && s_over != over_now; s_over = over_now }
  :: d_step { step == LOOK && s_post != post_now; s_post = post_now }
#if PIN
  :: d_step { step == LOOK && s_offer != offer_now; s_offer = offer_now }
  :: d_step { step == LOOK && s_made != made_now; s_made = made_now }
#endif

  :: d_step { takes; take(false) }
  :: d_step { joins; running = s_post; sight = UNSEEN; go(JOIN) }
  :: d_step {
       leaves;
       forget_call(UNREAD);
       claim = 0; posts = 0; skips = 0;
       departures++;
       if
       :: departures == number * NODES -> first_ticket[number] = 0; first_posts[number] = 0
       :: else
       fi;
       go(PARKED)
     }
  :: d_step { may_begin && !for_other_node; begin() }
  :: d_step {
       undisturbed && state == BEYOND && over != number &&
           (BUG == 3 || s_ended % ONE_SKIPPED == claim);
       over = number;
       look()
     }
  :: d_step { undisturbed && s_visible != UNSEEN; sight = s_visible; look() }
  :: d_step {
       undisturbed && is_closed && (BUG == 2 || claim != first_ticket[number]);
       forget_call(BEYOND);
       look()
     }

  /* Age and patience are chosen beforehand, so that there are also runs without them. A move that
   * was always enabled would hide deadlocks. */
#if AGE
  :: d_step { takes && is_ours && (!is_ready || has(s_header, PINNED_CALL)); take(true) }
#endif
#if AGE || CANCEL
  :: d_step {
       undisturbed && state == READ && renews;
       skips = s_ended / ONE_SKIPPED;
       forget_call((has_turn -> CLEARED : UNREAD));
       look()
     }
#endif

#if MARKS
  /* followed_have_ended comes before the Sample. */
  :: d_step {
       step == LOOK && state == READ && follows != 0 && done[followed_slot] > followed;
       follows = follows & (follows - 1);
       look()
     }
#endif

#if PIN
#define may_offer (step == MAKE_OFFER || (may_begin && for_other_node && made_offer == 0))
  :: d_step { may_offer; offer(false) }
  :: d_step { may_offer; offer(true) }
  :: d_step { accepts; accept(s_offer); look() }
  :: d_step {
       settles && has(s_made, REPLY);
       made_offer = 0;
       claim = s_made % OFFER;
       forget_call(UNREAD);
       look()
     }
  :: d_step {
       BUG != 4 && settles && !has(s_made, REPLY) && s_offer != 0 &&
           (s_offer < s_made || impatient);
       if
       :: made_offer == s_made ->
          made_offer = 0; state = READ; impatient = false; pending_offer = s_offer; go(ACCEPT)
       :: else -> look()
       fi
     }
  :: d_step { step == ACCEPT; accept(pending_offer); pending_offer = 0; look() }
#endif

  :: d_step { step == POST; post_ticket = ticket | next_lap; step = RUN }
  :: d_step {
       step == JOIN && (post_ticket & LAP) == next_lap;
       start(running, task_of(post_ticket));
       step = RUN
     }

  /* complete_task. */
  :: d_step { step == RUN && !is_grid; finish(); tell(); step = COUNT }
  :: d_step {
       step == RUN && is_grid;
       arrivals++;
       posts++;
       if
       :: arrivals == posts * NODES -> finish()
       :: else
       fi;
       if
       :: arrivals == posts * NODES - (BUG == 7 -> NODES - 1 : 0) -> step = TELL
       :: else -> move_on()
       fi
     }
  :: d_step { step == TELL; if :: counts_first -> count() :: else -> tell() fi; step = COUNT }
  :: d_step {
       step == COUNT;
       if
       :: counts_first -> tell()
       :: BUG == 10 -> mark()
       :: else -> count()
       fi;
       if :: MARKS -> step = MARK :: else -> move_on() fi
     }
  :: d_step { step == MARK; if :: BUG == 10 -> count() :: else -> mark() fi; move_on() }
  :: d_step { step == PUBLISH; visible = unpublished; unpublished = 0; step = CLAIM }
  :: d_step { step == CLAIM; claim = NODES + claimed; claimed++; look() }
  od
}

#define has_ended(t) ((t) < oldest || completion[(t) % SLOTS] == (t) + 1)
#define may(set) has(set, bit_of(next))
#define NONE 255

/* Engine::push and TaskQueue::push, up to the head's last word. */
inline prepare() {
  call = next | USED | lap_of(next) | (grid -> GRID_CALL : 0) | (pin != NONE -> PINNED_CALL : 0);
  runs_on[next] = (grid -> ALL_NODES : (pin != NONE -> bit_of(pin) : ANY_NODE));
  i = 0;
  if
  :: named != NONE ->
     earlier[next] = bit_of(named);
     shares_skip[next] = bit_of(named);
     if
     :: has((has_ended(named) -> skipped : asked), bit_of(named)) ->
        call = call | CANCELLED_CALL;
        asked = asked | bit_of(next)
     :: else
     fi;
     i = (has_ended(named) -> 0 : bit_of(named % SLOTS))
  :: else
  fi;
  if
  :: pin != NONE ->
     earlier[next] = earlier[next] | bit_of(pinned_end[pin]) >> 1;
     i = i | (pinned_end[pin] > oldest -> bit_of((pinned_end[pin] - 1) % SLOTS) : 0);
     pinned_end[pin] = next + 1
  :: else
  fi;
  slot_follows[next % SLOTS] = i;
  call = call | (i != 0 -> FOLLOWS_CALL : 0);

  i = (grid -> next : barrier_end);
  earlier[next] = earlier[next] | (bit_of(i) - 1);
  call = call | (i > oldest -> WAITS_CALL : 0);
  slot_route[next % SLOTS] =
      route_word(launch, (i > oldest -> i : 0), (pin != NONE -> pin : 0)) | USED | lap_of(next);
  if
  :: grid -> barrier_end = next + 1; grid_tasks++
  :: else
  fi;
  grid = false; pin = NONE; named = NONE
}

inline choose(choice, end) {
  choice = 0;
  do
  :: choice + 1 < end -> choice++
  :: break
  od;
  skip
}

inline close() {
  submitted = 2 * next + 1;
  open = false
}

init {
  byte next, oldest, launch, barrier_end, grid_tasks, pinned_end[NODES];
  byte pin = NONE, named = NONE, asked, marked;
  short call;
  bool open, grid;

  atomic {
    for (i : 0 .. SLOTS - 1) { slot_header[i] = LAP; slot_route[i] = LAP }
    for (next : 0 .. NODES - 1) { run node(next) }
    next = 0
  }
  do
  :: atomic {
       next < TICKETS && next - oldest < SLOTS && (open || launch < LAUNCHES);
       if
       :: may(GRID) -> grid = true
       :: may(PIN) -> choose(pin, NODES)
       :: true
       fi;
       if
       :: may(AFTER) && next > 0 -> choose(named, next)
       :: true
       fi;
       d_step {
         if
         :: !open ->
            launch++;
            first_ticket[launch] = next;
            first_posts[launch] = grid_tasks;
            launched = (LAUNCH_FIRST -> launch : launched)
         :: else
         fi;
         prepare()
       }
     }
     d_step { slot_header[next % SLOTS] = call; call = 0 }
     /* A late launch needs no step of its own, since its nodes may start late anyway. */
     d_step { next++; submitted = 2 * next; open = true; launched = launch }
  :: d_step { next < TICKETS && oldest < next && has_ended(oldest); oldest++ }
  :: d_step { open; close() }
#if CANCEL
  :: atomic {
       asked == 0 && oldest < next;
       choose(marked, next - oldest);
       d_step {
         marked = bit_of(next) - bit_of(oldest + marked);
         asked = marked;
         for (i : oldest .. next - 1) {
           shares_skip[i] = shares_skip[i] | (has(marked, bit_of(i)) -> earlier[i] : 0)
         }
       }
     }
     do
     :: d_step {
          marked != 0;
          i = (BUG == 9 -> 0 : next - 1);
          do
          :: has(marked, bit_of(i)) -> break
          :: else -> i = (BUG == 9 -> i + 1 : i - 1)
          od;
          slot_header[i % SLOTS] = slot_header[i % SLOTS] | CANCELLED_CALL;
          marked = marked ^ bit_of(i)
        }
     :: marked == 0 -> break
     od
#endif
  :: next > 0 -> break
  od;

  atomic { finished == bit_of(next) - 1; close() }
  departures == launched * NODES;
  d_step {
    assert(ended % ONE_SKIPPED == next && claimed == next && visible == next);
    for (i : 0 .. TICKETS - 1) { assert(i >= next || has_ended(i)) }
    for (i : 0 .. NODES - 1) { assert(offers[i] == 0) }
  }
}
