// Some of the tickets in a queue.
#pragma once

#include <algorithm>
#include <array>
#include <reside/detail/abi/queue.hpp>

namespace reside::detail {

/// A bit for each slot. Most submits make only empty sets, so the bits are cleared on first use.
class TicketSet {
 public:
  using Words = std::array<u64, kQueueSlots / 64>;

  TicketSet() {}  // NOLINT(modernize-use-equals-default): that would clear them.

  bool empty() const { return empty_; }

  void insert(u64 ticket) {
    if (std::exchange(empty_, false)) words_ = {};
    words_[ticket % kQueueSlots / 64] |= u64{1} << ticket % 64;
  }

  bool contains(u64 ticket) const {
    return !empty_ && (words_[ticket % kQueueSlots / 64] >> ticket % 64 & 1) != 0;
  }

  bool intersects(const TicketSet& other) const {
    const auto apart = [](u64 a, u64 b) { return (a & b) == 0; };
    return !empty_ && !other.empty_ && !std::ranges::equal(words_, other.words_, apart);
  }

  /// For a set that is not empty.
  const Words& words() const { return words_; }

 private:
  bool empty_ = true;
  Words words_;
};

}  // namespace reside::detail
