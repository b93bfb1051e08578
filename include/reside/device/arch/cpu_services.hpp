// What the CPU back end's scheduler offers to a compiled program, in place of GPU hardware.
#pragma once

#include <reside/device/base.hpp>

namespace reside::detail {

constexpr u32 kCpuLocalKinds = 8;
constexpr u32 kCpuLocalBytes = 4096;
constexpr usize kCpuLaneSetBytes = kLanes * kMaxCollectiveBytes;

/// The running thread and its node.
struct CpuThread {
  u32 thread;
  u32 threads;
  u32 node;
  u32 nodes;
  u32 ticks;   ///< Nanoseconds, as of the scheduler's latest pass.
  u8* locals;  ///< kCpuLocalKinds regions of kCpuLocalBytes.
  u8* shared;
  u8* lanes;              ///< Where its warp exchanges values: two sets of a slot for each lane.
  const u32* live_lanes;  ///< A bit for each lane of its warp that has not exited.
  u32 lanes_set;          ///< The set that the next exchange takes.
};

struct CpuServices {
  CpuThread* (*current)();
  void (*sync_warp)();
  void (*sync_node)();
  void (*pause)();
  void (*exit_thread)();
  u64 (*now_ns)();
};

}  // namespace reside::detail
