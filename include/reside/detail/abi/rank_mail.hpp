// The host memory through which a task asks its host thread for the other ranks' help.
//
// The task's threads fill in a request, and its leader passes the turn to the host. That carries
// the request out, and passes the turn back. An exchange takes a turn for each piece of `data`.
#pragma once

#include <reside/detail/abi/grid_state.hpp>

namespace reside {

/// A rank's consecutive part of the indices below `total`.
struct Share {
  detail::u64 first = 0;
  detail::u64 count = 0;
  detail::u64 total = 0;
};

/// The next `count` elements of an exchange go to that rank, or come from it.
struct Transfer {
  unsigned rank;
  unsigned count;
};

namespace detail {

constexpr u32 kMaxRanks = 4096;
constexpr usize kMailBytes = usize{1} << 20;
constexpr u32 kGatherWords = 4;
constexpr u32 kMaxStrayTerms = 2 * kLanes;

/// A sum as a rank's grid has it before rounding.
struct UnroundedSum {
  u64 window;  ///< The place of words[0] among the digits.
  i64 words[kSumWords];
  SumSpill spills;  ///< Stale unless the last word says that there are some.
};

struct RankMail {
  enum Turn : u32 { of_task, of_host };
  enum Request : u32 { sum, gather, exchange, end };

  alignas(128) u32 turn;
  u32 failed;  ///< The host sets it, for good, and answers no more.
  alignas(128) Request request;
  u32 bytes;  ///< Of an item of a sum, a gathered value, or an element of an exchange.

  u32 items;
  Share share;
  UnroundedSum sums[kMaxSums];
  double strays[kMaxStrayTerms][kMaxSums];  ///< Of the groups that it shares with other ranks.
  double totals[kMaxSums];

  u32 sends;
  u32 receives;
  Transfer to[kMaxRanks];
  Transfer from[kMaxRanks];
  alignas(128) u64 data[kMailBytes / sizeof(u64)];
};

/// A task's Ranks argument.
struct RankLink {
  u64 mail;
  u64 room;  ///< In device memory, for a stencil's halos.
  u64 room_bytes;
  u32 rank;
  u32 ranks;
};

constexpr u32 kHaloPlanes = 8;
constexpr usize kHaloTableBytes = 2048;

/// The part of a share that is made of whole groups of 32, counted from index 0. The last group of
/// all may be short.
RESIDE_ANYWHERE constexpr Share whole_groups(Share share) {
  const u64 end = share.first + share.count;
  const u64 rounded_up = (share.first + kLanes - 1) / kLanes * kLanes;
  const u64 first = rounded_up < end ? rounded_up : end;
  const u64 last = end == share.total ? end : end / kLanes * kLanes;
  return {first, last > first ? last - first : 0, share.total};
}

}  // namespace detail
}  // namespace reside
