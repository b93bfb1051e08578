// What the device records about a fault, for the host to put into words.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail {

enum class Cause : u32 {
  none,
  deadline,
  absent_thread,   ///< detail: the thread that had returned
  split_warp,      ///< detail: another thread of the warp, and its line or 0 if it had returned
  span_index,      ///< detail: index, size
  axis_index,      ///< detail: index, extent, axis
  view_access,     ///< detail: offset, bytes, view size
  shared_region,   ///< detail: offset, bytes, size
  shared_index,    ///< detail: index, count
  scratch_region,  ///< detail: offset, bytes, size
  kept_region,     ///< detail: offset, bytes, size
  bad_argument,    ///< detail: value, limit
  unpaired_barrier,
  uneven_barriers,
  not_a_member,     ///< detail: first, count, nodes
  channel_overrun,  ///< detail: sender, the round wanted, the round found
  channel_size,     ///< detail: words given, words needed
  block_shape,      ///< detail: threads, blocks
  assertion,
  group_width,  ///< detail: the width, the widest
  interrupted_sum,
  ring_state,
  ring_tile,  ///< detail: bytes, the address modulo 16, a slot's bytes
  ring_full,  ///< detail: the slots fetched, taken and released
  ring_empty,
  split_wave,    ///< detail: a thread of the wave that was in another branch
  wave_at_lock,  ///< detail: a thread of the wave that came to a lock at the same time
  overlap,
  workspace_size,  ///< detail: bytes needed, bytes there
  closed_pipe,
  stencil_offset,      ///< detail: offset, radius, axis
  window_access,       ///< detail: offset, bytes, size
  misaligned_pointer,  ///< detail: the address modulo the bytes, bytes
  nested_records,      ///< detail: bytes, the most
  trap,
  other_rank,
};

enum class Activity : u32 {
  unknown,
  idle,
  running,
  returning,
  node_collective,
  condition,
  grid_barrier,
  grid_collective,
  lock,
  semaphore,
  event,
  channel,
  ring,
  looping,
  summing,  ///< Between the terms of sum_over.
  full_pipe,
  empty_pipe,
  end_of_run,  ///< Of a service.
  other_ranks,
};

/// Tells apart the collectives that may stand on one line.
enum class Collective : u32 {
  end,
  node_sync,
  reduce,
  scan,
  exclusive_scan,
  broadcast,
  warp_sync,
  warp_reduce,
  warp_scan,
  warp_exclusive_scan,
  warp_broadcast,
  grid_barrier,
  grid_wait,
  grid_reduce,
  grid_sum_over,
  sum_terms,
  warp_sum_groups,
  warp_sum_into,
  ring_fetch,
  warp_vote
};

/// What a thread is doing. Nodes that wait in the same collective have the same `step`.
struct WaitInfo {
  Activity activity = Activity::running;
  u32 step = 0;
  u32 first = 0;   ///< It waits for the nodes from `first`,
  u32 count = 0;   ///< this many of them.
  u32 detail = 0;  ///< A lock: 1 + the thread that holds it. An event: the signals that have come.
};

/// A thread that was stopped in a loop. The ticket tells whether its task is the one that is late.
RESIDE_DEVICE WaitInfo looping(u64 ticket, u32 thread) {
  return {Activity::looping, static_cast<u32>(ticket), 0, 0, thread};
}

struct Whereabouts {
  WaitInfo doing;
  u32 line;
  char file[60];
};

struct FaultRecord {
  Cause cause;
  u32 node;
  u32 nodes;
  u32 thread;
  u64 ticket;
  u64 deadline_ns;
  u64 detail[3];
  Whereabouts where;
  char text[160];  ///< The condition of an assertion.
};

/// Written by each node as it leaves a grid that is stopping.
struct NodeReport {
  Whereabouts first;     ///< Its first thread to leave.
  Whereabouts released;  ///< The node collective that this left incomplete, if any.
  u32 gone;              ///< All of its threads have left.
};

/// Host memory that the device can reach. One side writes each word.
struct Signals {
  alignas(128) u32 stop;     ///< Host: every node must leave.
  alignas(128) u64 started;  ///< Device: the number of the launch that has begun.
  alignas(128) u32 faulted;  ///< Device: `fault` is complete.
  FaultRecord fault;
  NodeReport nodes[kMaxNodes];
};

/// Device memory through which nodes tell each other to leave.
struct Alarm {
  alignas(128) u64 halt;  ///< Once set, this launch and all later ones must end.
  u32 last_look;          ///< When a node last read Signals::stop.
  u32 claimed;            ///< Set by the first fault, which alone is recorded.
};

/// A lone launch has no ticket. In its place stands this, plus the task's index.
constexpr u64 kLoneTicket = u64{1} << 62;
RESIDE_DEVICE u64 ticket_or_0(u64 ticket) { return ticket < kLoneTicket ? ticket : 0; }

constexpr u32 kLookShift = 22;

/// What a node needs to notice a fault or a deadline, and to report one.
struct Watch {
  Alarm* alarm;
  Signals* signals;
  u64 ticket;
  u64 start_ns;
  u64 deadline_ns;
  u32 last_look;  ///< When the node last read the alarm, in units of 2^kLookShift ns.
  u32 leaving;    ///< One of its threads has left.
  u32 uneven;    ///< At a task's end, not 0 if its warps passed different numbers of grid barriers.
  u32 reported;  ///< Its report says where.
  u32 released;  ///< Its report names the collective that was left incomplete.
  u32 failed;    ///< It recorded a fault and carried on, so its task must not succeed.
  u32 failed_at;   ///< When, like `last_look`.
  u32 conditions;  ///< How many of its threads are in wait_until.
  u32 wrote_host;  ///< Its task may have written to host memory, which takes a slower fence.
  u32 copies;      ///< It has used a ring, so copies to its shared memory may be on their way.
  u32 left;        ///< How many of its threads have left.
  u32 departed;
  u32 halted;  ///< In a kernel of one's own: the alarm had sounded before the node began.
  u32 lanes_met[kMaxWarps];
};

RESIDE_DEVICE bool is_late(const Watch& watch, u64 now_ns, u64 extra_ns = 0) {
  // Signed, because the GPU's clock can be set back.
  return static_cast<i64>(now_ns - watch.start_ns) > static_cast<i64>(watch.deadline_ns + extra_ns);
}

/// A node that carried on after its own fault has half a second to finish the task.
constexpr u32 kLooksOfGrace = 128;

}  // namespace reside::detail
