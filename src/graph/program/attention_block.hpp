// A warp's part of an attention: queries against one block of positions.
#pragma once

#include "attention_items.hpp"
#include "lanes_math.hpp"

namespace reside::graph::attention {

enum Kind : unsigned { kKeys, kValues };

/// Where a block's keys and values are. Positions that a query doesn't see read as zeros, whatever
/// the cache or later rows hold.
template <AttentionShape Shape, class Work>
struct Block {
  static constexpr unsigned kPairs = Shape.head_width / 2;
  static constexpr unsigned kEach = Work::kPadded / 32;

  /// How many of the block's positions lie below `end`.
  RESIDE_DEVICE unsigned below(unsigned end) const {
    return min(max(end, first) - first, kCacheBlock);
  }

  RESIDE_LANEWISE Lanes<unsigned> from_cache(WholeWarp lanes, unsigned kind, unsigned at,
                                             unsigned part) const {
    const unsigned* const words = keys + ((kind * kCacheBlock + at) * kPairs + 32 * part);
    if (32 * part + 32 <= kPairs) return lanes.load(words, 0);
    return lanes.load(words, 0, lanes.lane() < kPairs % 32);
  }

  RESIDE_LANEWISE Lanes<unsigned> fresh(WholeWarp lanes, unsigned kind, unsigned at,
                                        unsigned part) const {
    constexpr bool kOneRow = sizeof(work.fresh) == sizeof(work.fresh[0]);
    const int row = kOneRow ? 0 : static_cast<int>(first - cached) + static_cast<int>(at);
    return lanes.load(&work.fresh[row][kind][32 * part], 0);
  }

  const Work& work;
  const unsigned* keys;
  unsigned first;   ///< Position.
  unsigned cached;  ///< As the item's.
};

/// A block in a GPU's registers, which is loaded before the queries come.
template <unsigned Each>
class HeldWords {
 public:
  template <class Block>
  RESIDE_LANEWISE void load(WholeWarp lanes, const Block& block) {
    for_positions(0, kCacheBlock, [&](auto...) { return Lanes<unsigned>(0U); });
    for_positions(0, block.below(block.cached),
                  [&](auto... place) { return block.from_cache(lanes, place...); });
  }

  /// Adds the fresh ones of the first `seen` positions, which is never less than the last time.
  template <class Block>
  RESIDE_LANEWISE void reveal(WholeWarp lanes, const Block& block, unsigned seen) {
    const unsigned from = block.below(block.cached);
    if (from < seen)
      for_positions(from, seen, [&](auto... place) { return block.fresh(lanes, place...); });
  }

  RESIDE_LANEWISE Lanes<unsigned> operator()(Kind kind, unsigned at, unsigned part) const {
    return words_[kind][at][part];
  }

 private:
  template <class Read>
  RESIDE_LANEWISE void for_positions(unsigned from, unsigned end, Read read) {
    const unsigned chosen = (1U << end) - (1U << from);
    RESIDE_UNROLL
    for (unsigned i = 0; i < kCacheBlock * 2 * Each; ++i) {
      const unsigned at = i / (2 * Each);
      if ((chosen >> at & 1) != 0)
        words_[i / Each % 2][at][i % Each] = read(i / Each % 2, at, i % Each);
    }
  }

  Lanes<unsigned> words_[2][kCacheBlock][Each];
};

/// While no score is above this and the block's first is not below its negative, the weights need
/// no reference to stay within a float's range. That saves finding the greatest score.
constexpr float kTameScore = 64;

/// Leaves the block's part for a query in `work`. `word(kind, position, part)` gives its words.
template <class Work, class Word>
RESIDE_LANEWISE void weigh_block(WholeWarp lanes, Work& work, unsigned query, unsigned block,
                                 unsigned seen, const Word& word) {
  using Floats = Lanes<float>;
  constexpr unsigned kEach = Work::kPadded / 32;
  const auto low = [&](const Lanes<unsigned>& both) { return floats_from(lanes, both << 16U); };
  const auto high = [&](const Lanes<unsigned>& both) {
    return floats_from(lanes, both & 0xffff0000U);
  };

  Array<Floats, kCacheBlock> products;
  RESIDE_UNROLL
  for (unsigned part = 0; part < kEach; ++part) {
    const Floats lower = lanes.load(&work.queries[query][0][32 * part], 0);
    const Floats upper = lanes.load(&work.queries[query][1][32 * part], 0);
    RESIDE_UNROLL
    for (unsigned at = 0; at < kCacheBlock; ++at) {
      const Lanes<unsigned> key = word(kKeys, at, part);
      products[at] =
          fma(upper, high(key), part == 0 ? lower * low(key) : fma(lower, low(key), products[at]));
    }
  }
  // Lanes 2i and 2i + 1 have the score of position i.
  const Floats scores = lanes.sum_spread(products);
  const Lanes<unsigned> lane = lanes.lane();
  const Lanes<bool> inside = lane < 2 * seen;
  Floats weights = two_to_the(lanes, scores);
  float reference = 0;
  if (RESIDE_UNLIKELY(
          lanes.ballot((scores > kTameScore) | ((lane == 0U) & (scores < -kTameScore))) != 0)) {
    reference = lanes.reduce(select(inside, scores, Floats(kLowest)), Max{});
    weights = two_to_the(lanes, scores - reference);
  }
  lanes.store(&work.weights[block].at[0], lane >> 1U, select(inside, weights, Floats(0.0F)),
              lanes.mask(0x55555555));
  lanes.sync();
  const Sixteen weight = work.weights[block];

  float total = 0;
  RESIDE_UNROLL
  for (const float each : weight.at) total += each;
  RESIDE_UNROLL
  for (unsigned part = 0; part < kEach; ++part) {
    Floats lower = 0.0F;
    Floats upper = 0.0F;
    RESIDE_UNROLL
    for (unsigned at = 0; at < kCacheBlock; ++at) {
      const Lanes<unsigned> value = word(kValues, at, part);
      lower = fma(Floats(weight.at[at]), low(value), lower);
      upper = fma(Floats(weight.at[at]), high(value), upper);
    }
    lanes.store(&work.sums[query][block][0][32 * part], 0, lower);
    lanes.store(&work.sums[query][block][1][32 * part], 0, upper);
  }
  lanes.each(lanes.mask(1), [&] {
    work.totals[query].at[block] = total;
    work.references[query].at[block] = reference;
  });
  lanes.sync();  // Before the next query's weights.
}

/// The part of a block that lies wholly after the query.
template <class Work>
RESIDE_LANEWISE void skip_block(WholeWarp lanes, Work& work, unsigned query, unsigned block) {
  RESIDE_UNROLL
  for (unsigned i = 0; i < 2 * Work::kPadded; i += 32)
    lanes.store(&work.sums[query][block][i / Work::kPadded][i % Work::kPadded], 0, 0.0F);
  lanes.each(lanes.mask(1), [&] {
    work.totals[query].at[block] = 0;
    work.references[query].at[block] = 0;
  });
}

}  // namespace reside::graph::attention
