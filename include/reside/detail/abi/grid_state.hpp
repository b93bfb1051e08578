// The device memory through which a grid's nodes synchronise. It starts as zeros, and a launch
// that ends without a fault leaves it ready for the next, whatever that one's shape.
#pragma once

#include <reside/detail/abi/report.hpp>

namespace reside::detail {

/// A word with a cache line to itself.
struct alignas(128) Line {
  u32 word;
};

/// Two sets of words, for steps that use them in turn. L2 has two halves, and an access to the far
/// one takes 200 cycles longer. On an H100 the two pages of an aligned pair lie in different
/// halves, so the nodes that are last to hear of one step are the first to be heard in the next.
template <class Set>
class Alternating {
 public:
  static constexpr usize kPageBytes = 4096;
  struct Page : Set {
    u8 padding[kPageBytes - sizeof(Set)];
  };

  RESIDE_DEVICE Page* pages() {
    return reinterpret_cast<Page*>(room_ + (0 - reinterpret_cast<usize>(room_)) % (2 * kPageBytes));
  }

 private:
  alignas(Set) u8 room_[4 * kPageBytes];
};

/// Lines of a page that are this far apart lie in different slices of L2, so their atomics don't
/// queue up behind each other.
constexpr usize kSliceBytes = 256;

constexpr u32 kMaxBarrierGroups = 32;
constexpr u32 kBarrierCopies = 8;

struct BarrierRoots {
  struct Root : Line {
    u8 padding[kSliceBytes - sizeof(Line)];
  };
  Root copies[kBarrierCopies];
};

struct BarrierCounters {
  Alternating<BarrierRoots> roots;
  Line groups[kMaxBarrierGroups];
};

constexpr u32 kMaxSums = 4;     ///< Sums that can share a trip.
constexpr u32 kSumWords = 8;    ///< For each: a window of 7 digits, and a status word.
constexpr u32 kSumDigits = 70;  ///< 32-bit digits that span float64, with room for carries.

struct SumSectors {
  /// Half of a sum's words.
  struct alignas(128) Sector {
    u64 words[4];
    u8 padding[kSliceBytes - sizeof(words)];
  };
  Sector sectors[kLanes / 4];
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
  Alternating<SumSectors> sets;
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
