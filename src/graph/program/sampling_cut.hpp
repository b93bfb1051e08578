// Finds the deepest level that top-k or top-p keeps. All its sums are of integers, so their order
// doesn't matter.
#pragma once

#include <reside/device/atomic_ref.hpp>

#include "sampling_row.hpp"

namespace reside::graph::sampling {

/// A node's histogram, in halves, since a GPU adds only 32 bits to shared memory in one step.
struct NodeBins {
  RESIDE_DEVICE void add(unsigned bin, unsigned weight, bool alone) {
    const auto fetch_add = [&](unsigned& place, unsigned amount) {
      if (alone) return (place += amount) - amount;
      return AtomicRef<unsigned, Scope::node>(relaxed, place).fetch_add(amount);
    };
    if (fetch_add(low[bin], weight) + weight < weight) fetch_add(high[bin], 1);
  }

  unsigned low[kBins];
  unsigned high[kBins];
};
static_assert(sizeof(NodeBins) == kSamplingWorkBytes);

/// Adds this node's tokens from level `least` to `most` to `bins`, by their digit at `shift`. Each
/// weighs 1, or with `by_mass` its probability, where the greatest is 2^30.
template <class Pass, class Row>
RESIDE_DEVICE void add_to_bins(Pass& pass, const Row& row, unsigned least, unsigned most,
                               unsigned shift, bool by_mass, uint64_t* bins) {
  Node& node = pass.node();
  NodeBins& own = *reinterpret_cast<NodeBins*>(pass.work);
  for (const unsigned bin : node.range(kBins)) own.low[bin] = own.high[bin] = 0;
  node.sync();
  whole_warp(node.warp(), [&](WholeWarp lanes) {
    const bool alone = WholeWarp::kInVectors && node.warps() == 1;
    row.sweep(lanes, [&](unsigned /*first*/, const Lanes<float>& depths) {
      const Lanes<unsigned> above = Row::levels(depths) - least;
      const Lanes<bool> inside = above <= most - least;
      if (WholeWarp::kInVectors && lanes.ballot(inside) == 0) return;
      const Lanes<int> weights =
          by_mass ? Lanes<int>(two_to_the(lanes, 30.0F - depths) + 0.5F) : Lanes<int>(1);
      lanes.each(
          inside, [&](unsigned bin, int weight) { own.add(bin, weight, alone); }, above >> shift,
          weights);
    });
  });
  node.sync();
  for (const unsigned bin : node.range(kBins)) {
    const uint64_t weight = uint64_t{own.high[bin]} << 32 | own.low[bin];
    if (weight != 0) AtomicRef(relaxed, bins[bin]).fetch_add(weight);
  }
}

/// The first level, up to `most`, at which the weights so far reach `wanted(total)`. That is at
/// most the total. `bins` are the row's kDigits histograms, which are zeros.
/// Callers: every thread of the grid.
template <class Pass, class Row, class Wanted>
RESIDE_DEVICE unsigned find_cut(Pass& pass, const Row& row, unsigned most, bool by_mass,
                                uint64_t* bins, Wanted wanted) {
  constexpr unsigned kEach = kBins / 32;
  Warp warp = pass.node().warp();
  unsigned least = 0;
  uint64_t missing = 0;
  for (unsigned digit = 0; digit < kDigits; ++digit, bins += kBins) {
    const unsigned shift = (kDigits - 1 - digit) * kDigitBits;
    add_to_bins(pass, row, least, min(most, least + (kBins << shift) - 1), shift, by_mass, bins);
    pass.grid.sync();

    // Each warp finds the bin for itself.
    Array<uint64_t, kEach> weights;
    uint64_t own = 0;
    RESIDE_UNROLL
    for (unsigned i = 0; i < kEach; ++i) own += weights[i] = bins[warp.lane() * kEach + i];
    uint64_t reached = warp.inclusive_sum(own);
    if (digit == 0) missing = wanted(warp.broadcast(reached, 31));
    reached -= own;
    Array<uint64_t, 2> passed{};  // The bins that fall short, and their weight.
    RESIDE_UNROLL
    for (unsigned i = 0; i < kEach; ++i) {
      reached += weights[i];
      passed[0] += reached < missing ? 1 : 0;
      passed[1] += reached < missing ? weights[i] : 0;
    }
    passed = warp.sum(passed);
    least += static_cast<unsigned>(passed[0]) << shift;
    missing -= passed[1];
  }
  return least;
}

}  // namespace reside::graph::sampling
