// The device memory through which a grid's nodes synchronise. It starts as zeros, and a launch
// that ends without a fault leaves it ready for the next, whatever that one's shape.
#pragma once

#include <reside/device/report.hpp>

namespace reside::detail {

/// A word with a cache line to itself.
struct alignas(128) Line {
  u32 word;
};

constexpr u32 kMaxBarrierGroups = 32;
constexpr u32 kBarrierCopies = 8;

struct BarrierCounters {
  Line flat;
  Line groups[kMaxBarrierGroups];
  Line roots[kBarrierCopies];
};

constexpr u32 kMaxSums = 4;     ///< Sums that can share a trip.
constexpr u32 kSumWords = 8;    ///< For each: a window of 7 digits, and a status word.
constexpr u32 kSumDigits = 70;  ///< 32-bit digits that span float64, with room for carries.

/// Half of a sum's words. The padding spreads the halves over L2's slices.
struct alignas(128) SumSector {
  u64 words[4];
  u64 padding[140];
};

/// Whatever fell outside a sum's window.
struct SumSpill {
  u64 digits[kSumDigits];
  u64 nans;
  u64 infinities[2];  ///< Positive, negative.
};

/// How far the sums have come. Every node has a copy; node 0 keeps this one for the next launch.
struct SumHistory {
  u64 seen[2][kLanes];
  u32 trips;
  u32 spills;
};

struct SumState {
  SumSector sectors[2][kLanes / 4];
  SumSpill spills[2][kMaxSums];
  SumHistory history;
  Line spill_barrier;
};

/// A value from each node, for the collectives other than sums. Two sets alternate.
struct alignas(128) GatherSlots {
  u8 bytes[2][kMaxNodes * kMaxCollectiveBytes];
};

struct GridState {
  Alarm alarm;
  BarrierCounters barrier;
  SumState sum;
  GatherSlots gather;
};

}  // namespace reside::detail
