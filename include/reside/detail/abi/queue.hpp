// The task queue's layout and protocol, for both the host and the device. tests/models/queue.pml
// models it.
//
// Submitting. The host writes a task into slot ticket % kQueueSlots, and reuses a slot only after
// its Completion has appeared. The top bit of each word of a Call is the parity of the lap, so the
// read that finds a task also brings its arguments.
//
// Claiming. Each idle node holds a claim on one ticket, and takes the next free one when it has run
// that task. The node whose claim equals `visible` is the only one that polls the host, and it
// copies `submitted` into `visible` for the rest. A node reads its own ticket's Call and waits for
// the tasks that it comes after. It then runs a node task itself, or posts a grid task for all
// nodes, which are idle because a grid task comes after all earlier ones.
//
// Extra words. Arguments that don't fit a Call lie beside its slot, and the host writes them first.
// The node that is about to run the task reads them. For a grid task it copies them beside the
// post, with a fence before it posts, and the other nodes read them once they have acquired the
// post.
//
// Pinning. A node whose task is for another node offers it there, and gets that node's claim in
// return. So a busy node never holds a claim. Tasks pinned to one node come after each other, so it
// has one offer at most.
//
// Parking. A launch serves a run of tickets, whose end the host decides later: it marks `submitted`
// as closed, and gives any further Call the number of a new launch, which it queues behind this
// one. The node that claims the first ticket beyond the run waits until all earlier ones have
// ended, and tells the others to leave. The claims are then those that the next launch starts with.
//
// Cancelling. The host sets a flag in the Call, for later tickets first. A node that has waited
// reads its Call again if its copy is old, or if a task was skipped meanwhile.
#pragma once

#include <reside/detail/abi/grid_state.hpp>
#include <reside/detail/abi/trace_event.hpp>

namespace reside::detail {

constexpr u32 kQueueSlots = 1024;
constexpr u32 kCounters = 4;
constexpr u32 kCallWords = 32;
constexpr u32 kCallArguments = kCallWords - 3;
constexpr u32 kExtraWords = 96;
constexpr u32 kArgumentWords = kCallArguments + kExtraWords;

/// The part of a slot that one trip to the host reads.
constexpr u32 kHeadWords = 16;

/// A node that has waited starts no task from a copy of its Call that is older than this.
constexpr u64 kFreshNs = 500'000;

constexpr u64 kLapBit = u64{1} << 63;
constexpr u32 kNoTask = 0xffff;

/// Bits of Call::header.
constexpr u64 kGridCall = u64{1} << 48;
constexpr u64 kInitCall = u64{1} << 49;
constexpr u64 kLongCall = u64{1} << 50;     ///< It has arguments beyond the head.
constexpr u64 kWaitsCall = u64{1} << 51;    ///< It comes after all tasks below Route::after.
constexpr u64 kFollowsCall = u64{1} << 52;  ///< It comes after those in Slot::follows.
constexpr u64 kPinnedCall = u64{1} << 53;
constexpr u64 kBorrowsCall = u64{1} << 54;  ///< One of its buffers may be host memory.
constexpr u64 kCancelledCall = u64{1} << 55;
constexpr u64 kExtraCall = u64{1} << 56;  ///< It has arguments beyond the Call.

/// A number takes one word of `arguments`, in its low bytes, and a struct as many as hold it. A
/// Span takes two, for its address and its size. An MdSpan has its address, and then each axis's
/// extent and stride in bytes.
struct Call {
  /// From the low end: the 32 words' own top bits, the task's index in 16 bits, and flags.
  u64 header;
  u64 deadline_ns;
  u64 route;  ///< In a post, the ticket.
  u64 arguments[kCallArguments];
};

struct Route {
  unsigned short launch;  ///< The low bits of its number.
  unsigned short after;   ///< How far below the Call's own ticket.
  unsigned short node;
  unsigned short unused;
};

RESIDE_DEVICE u32 task_of(u64 header) { return static_cast<u32>(header >> 32) & kNoTask; }
RESIDE_DEVICE u64 lap_of(u64 ticket) { return ticket / kQueueSlots % 2 * kLapBit; }
RESIDE_DEVICE u64 with_lap(u64 word, u64 lap) { return (word & ~kLapBit) | lap; }

struct alignas(128) Slot {
  Call call;
  u64 follows[kQueueSlots / 64];  ///< A bit for the slot of each task.
};

/// Each word has a stamp above 32 bits of data, so the words need no order among them.
struct alignas(32) Completion {
  u64 result[2];
  u64 all_nodes;  ///< For a grid task, whose result comes from node 0.
};

constexpr u64 kSkippedStamp = u64{1} << 32;
constexpr u64 kGridStamp = u64{1} << 33;
constexpr u32 kStampShift = 34;

/// What a node tells the host about lone launches.
struct LoneReport {
  enum State : u32 {
    absent,
    running,
    refused,  ///< A graph replayed a launch after the mesh had halted.
  };

  u32 state;
  u64 started;  ///< The number of the latest one whose task the node has begun,
  u64 ended;    ///< and of the latest that it has completed.
};

/// Host memory that the device can reach.
struct HostQueue {
  Signals signals;
  alignas(128) u64 submitted;           ///< Host: twice the count, plus 1 once it is closed.
  Slot slots[kQueueSlots];              ///< Host.
  Completion completions[kQueueSlots];  ///< Device.
  LoneReport lone[kMaxNodes];           ///< Device.
};

/// The queue of a mesh whose tasks need extra words. The host writes them.
struct HostQueueWithExtra : HostQueue {
  alignas(128) u64 extra[kQueueSlots][kExtraWords];
};

RESIDE_DEVICE u64* extra_words(HostQueue& queue, u64 ticket) {
  return static_cast<HostQueueWithExtra&>(queue).extra[ticket % kQueueSlots];
}

struct alignas(32) Tally {
  u64 tasks;
  u64 busy_ns;
  u64 traced;  ///< Events, with those that found no room.
};

/// What is in a node's word of `offers`: 0, or a ticket and one of these.
constexpr u64 kOffer = u64{1} << 62;
constexpr u64 kReply = u64{1} << 63;

constexpr u64 kOneSkipped = u64{1} << 32;

/// The part of a DeviceQueue that the host sets before the first launch.
struct QueueCounts {
  alignas(128) u64 counters[kCounters];
  alignas(128) u64 claimed;
  alignas(128) u64 visible;
  /// The low half counts tasks that have ended, and wraps. Each one that is skipped changes the
  /// high half.
  alignas(128) u64 ended;
};

/// Device memory, which starts as zeros.
struct DeviceQueue {
  QueueCounts counts;
  alignas(128) u64 over;      ///< The number of the latest launch whose nodes may leave.
  alignas(128) u64 arrivals;  ///< At the end of grid tasks.
  alignas(256) Call post;     ///< Its top bits are the parity of the count of posts.
  u64 done[kQueueSlots];      ///< 1 + the latest ticket that has ended in each slot.
  u64 post_extra[kExtraWords];
  u64 offers[kMaxNodes];
  Tally tallies[kMaxNodes];
  GridState grid;
  GridState lone_grid;  ///< Its alarm is unused.
};

struct Resources {
  u8* view;
  u8* scratch;
  u64* counters;
  usize view_bytes;
  usize scratch_bytes;
  u32 shared_bytes;
  u32 param;
  u32 kept_bytes;
  u8* parked;  ///< Each node's kept memory, between launches.
};

/// On the chip, a node's kept memory follows its shared bytes. Both are padded for copying.
RESIDE_ANYWHERE constexpr usize padded_bytes(usize bytes) { return (bytes + 127) / 128 * 128; }
RESIDE_ANYWHERE constexpr usize on_chip_bytes(usize shared_bytes, usize kept_bytes) {
  return kept_bytes == 0 ? shared_bytes : padded_bytes(shared_bytes) + padded_bytes(kept_bytes);
}
RESIDE_ANYWHERE constexpr usize on_chip_bytes(const Resources& resources) {
  return on_chip_bytes(resources.shared_bytes, resources.kept_bytes);
}

/// The kernel's argument.
struct Launch {
  HostQueue* host;
  DeviceQueue* device;
  Resources resources;
  TraceEvent* trace;
  u64 first_ticket;
  u64 posts;   ///< The grid tasks before that ticket.
  u64 number;  ///< From 1. A lone launch has 0, and runs `lone_call` without the queue.

  /// For `check`, if not 0: this many nodes run the task `first_ticket`, and the kernel ends.
  u32 one_task_nodes;
  u32 spare_bytes;  ///< On the chip, behind the kept memory, for a program with a workspace.
  u64 lone_number;  ///< From 1, or 0 in a graph.
  Call lone_call;
  const u64* lone_extra;  ///< In host memory, for a kernel on the CPU.
};

/// All that a node has on the chip.
RESIDE_ANYWHERE constexpr usize on_chip_bytes(const Launch& launch) {
  const usize own = on_chip_bytes(launch.resources);
  return launch.spare_bytes == 0 ? own : padded_bytes(own) + launch.spare_bytes;
}

/// Ahead of a task's own arguments, if it has a workspace: its address and size, and the spare
/// bytes.
constexpr u32 kWorkspaceWords = 3;

/// A GPU's kernel takes the extra words of `lone_call` in its argument, as many as its tasks need.
/// The host's Launch is always the start of the largest, and the driver copies what the kernel
/// takes.
template <u32 Words>
struct LaunchWith : Launch {
  u64 extra[Words];
};
template <>
struct LaunchWith<0> : Launch {};

RESIDE_DEVICE const u64* extra_of(const Launch& launch) { return launch.lone_extra; }
template <u32 Words>
RESIDE_DEVICE const u64* extra_of(const LaunchWith<Words>& launch) {
  return launch.extra;
}

}  // namespace reside::detail
