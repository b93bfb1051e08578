// The task queue's layout and protocol, for both the host and the device.
//
// The host writes a task's Call into slot ticket % kQueueSlots and then raises `submitted`. It
// reuses a slot only after that slot's Completion has appeared.
//
// Each idle node holds a claim on one ticket. The node whose claim equals `visible` is the only one
// that polls the host, and it copies `submitted` into `visible` for the rest. A node reads its own
// ticket's Call and waits until `after` tasks have ended. It then runs a node task itself, or
// posts a grid task for all nodes, which are idle because a grid task comes after all earlier ones.
//
// To park, the host waits until every ticket has ended and sets Signals::stop. The nodes then hold
// the claims from the next ticket upwards, so the next launch hands out the same ones.
#pragma once

#include <reside/device/grid_state.hpp>

namespace reside::detail {

constexpr u32 kQueueSlots = 1024;
constexpr u32 kCounters = 4;
constexpr u32 kArgumentWords = 29;

/// A warp copies it with one 8-byte word a lane. A number takes one word of `arguments`, in its low
/// bytes; a span takes two, for its address and its size.
struct alignas(256) Call {
  u64 task;  ///< Its index in the program, plus kGridTask for a grid task.
  u64 after;
  u64 deadline_ns;
  u64 arguments[kArgumentWords];
};
static_assert(sizeof(Call) == kLanes * sizeof(u64));

constexpr u64 kGridTask = u64{1} << 32;
constexpr u64 kNoTask = 0xffffffff;

struct Completion {
  u64 result;
  u64 next_ticket;  ///< 1 + the ticket. Written last.
};

/// Host memory that the device can reach.
struct HostQueue {
  Signals signals;
  alignas(128) u64 submitted;           ///< Host.
  Call calls[kQueueSlots];              ///< Host.
  Completion completions[kQueueSlots];  ///< Device.
};

/// Device memory, which starts as zeros.
struct DeviceQueue {
  alignas(128) u64 counters[kCounters];
  alignas(128) u64 claimed;
  alignas(128) u64 visible;
  alignas(128) u64 ended;
  alignas(128) u64 posted;  ///< 1 + the ticket of the grid task in `post`.
  alignas(128) u32 nodes_finished;
  Call post;
  GridState grid;
};

struct Resources {
  u8* view;
  u8* scratch;
  u64* counters;
  usize view_bytes;
  usize scratch_bytes;
  u32 shared_bytes;
  u32 param;
};

/// The kernel's argument.
struct Launch {
  HostQueue* host;
  DeviceQueue* device;
  Resources resources;
  u64 first_ticket;
  u32 number;  ///< Never 0, and never that of the launch before.

  /// 0 to stay resident. Otherwise this many nodes run the task `first_ticket`, and the kernel
  /// ends.
  u32 one_task_nodes;
};

}  // namespace reside::detail
