// What the CPU back end's scheduler offers to a compiled program, in place of GPU hardware.
#pragma once

#include <reside/detail/abi/memory_model.hpp>
#include <reside/detail/abi/report.hpp>

namespace reside::detail {

constexpr u32 kCpuLocalKinds = kServiceLocal + 1;
constexpr u32 kCpuLocalBytes = 4096;
constexpr usize kCpuLaneSetBytes = kLanes * kMaxCollectiveBytes;

/// What a thread tells the scheduler of `reside check`.
struct ThreadNotes {
  struct Call {
    Collective kind = Collective::end;
    usize bytes = 0;
    Site site{"", 0};
  };
  struct Wait {
    WaitInfo doing;
    Site site{"", 0};
  };

  Call call;          ///< Its latest collective.
  Wait wait;          ///< Its latest long wait.
  Wait grid_step;     ///< Its latest grid collective.
  u32 sums_sent = 0;  ///< Grid sums, which complete the reads before them even if relaxed.
  u32 sums_received = 0;
  bool starting = false;  ///< It is in the barrier before a task.
  u32 wait_edges = 0;     ///< Counts each wait's beginning and end, so it is odd during one.
};

/// How threads meet. Only the first two order memory on a GPU.
enum class CpuMeeting : u32 {
  node,
  warp,
  exchange,  ///< Of a warp.
  led,       ///< The same, but only lane 0 goes on, until it calls `dismiss`.
};

enum class CpuMet : u32 {
  together,
  leads,
  apart,  ///< The warp's lanes are not all at the thread's `call`, so it has not met them.
};

/// The collective that a thread has begun. Its next meeting compares that with the other lanes'.
struct CpuCall {
  u32 tag = 0;  ///< 0 for none.
  Site site{"", 0};
  void (*if_apart)(u32 tag, Site site) = nullptr;
};

/// The running thread and its node.
struct CpuThread {
  u32 thread;
  u32 threads;
  u32 node;
  u32 nodes;
  u32 ticks;   ///< Nanoseconds, as of the scheduler's latest pass.
  u8* locals;  ///< kCpuLocalKinds regions of kCpuLocalBytes.
  u8* shared;
  usize shared_bytes;
  u8* lanes;              ///< Where its warp exchanges values: two sets of a slot for each lane.
  const u32* live_lanes;  ///< A bit for each lane of its warp that has not exited.
  u32 lanes_set;          ///< The set that the next exchange takes.
  u32 calls = 0;          ///< Of `seldom`.
  volatile bool in_task = false;        ///< A signal's handler reads it.
  volatile bool uninterrupted = false;  ///< That too.
  CpuCall call{};
  ThreadNotes notes{};
};

/// An address in the program's code, and the frame of the function that it is in.
struct CpuCaller {
  usize at;
  const usize* frame;
};

/// An atomic access as a GPU would make it, or a fence if it has no bytes.
struct CpuAtomic {
  const void* at;
  usize bytes;
  const void* operand;  ///< For kCompareExchange, the expected value.
  AtomicOp op;
  MemoryOrder order;
  Scope scope;
  Site site;
};

struct CpuRange {
  usize first;
  usize bytes;
};

struct CpuServices {
  CpuThread* (*current)();
  CpuMet (*meet)(CpuThread& self, CpuMeeting kind);
  void (*dismiss)(CpuThread& self);
  void (*pause)();
  void (*exit_thread)();
  u64 (*now_ns)();
  int (*print)(const char* format, __builtin_va_list arguments);

  // Null, except in a check. The program calls them before each access.
  void (*access)(const void* at, usize bytes, bool writes, CpuCaller caller);
  void (*atomic)(CpuAtomic atomic, CpuCaller caller);
  CpuRange unwatched[4];  ///< The running node's stacks, and what stands for its hardware.
};

}  // namespace reside::detail

/// A program's own copy, which the back end fills in when it loads the program.
extern "C" __attribute__((visibility("protected"))) reside::detail::CpuServices reside_services;
