// A row's logits, as the nodes that share it go through them.
#pragma once

#include "lanes_math.hpp"
#include "pass.hpp"
#include "sampling_shape.hpp"

namespace reside::graph::sampling {

/// A token with a score. The greatest has the highest score, and of those the first token.
RESIDE_DEVICE uint64_t candidate(unsigned score, unsigned token) {
  return uint64_t{score} << 32 | ~token;
}
RESIDE_DEVICE unsigned token_of(uint64_t candidate) { return ~static_cast<unsigned>(candidate); }

/// Between a float and an integer in the same order.
RESIDE_DEVICE unsigned score_of(float logit) {
  const auto bits = bit_cast<unsigned>(logit + 0.0F);  // Both zeros are one.
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}
RESIDE_DEVICE float logit_of(uint64_t candidate) {
  const auto score = static_cast<unsigned>(candidate >> 32);
  return bit_cast<float>(score >> 31 != 0 ? score ^ 1U << 31 : ~score);
}

/// A token's depth is how many times its probability is halved from the greatest one. Its level is
/// that in fixed point, and tokens of kDeepest or more are never drawn.
constexpr float kDeepest = 32;
constexpr unsigned kLevels = 1U << kDigits * kDigitBits;

/// The nodes are dealt out to `rows` rows, so each works on one.
template <unsigned Vocabulary, class Pass>
class SharedRow {
 public:
  RESIDE_DEVICE SharedRow(Pass& pass, Sent logits, unsigned first_row, unsigned rows)
      : pass_(pass),
        place_(pass.node().index() % rows),
        member_(pass.node().index() / rows),
        members_((pass.grid.nodes() - place_ + rows - 1) / rows),
        first_word_(pass.word(logits, first_row + place_, 0)) {}

  /// Among the rows.
  RESIDE_DEVICE unsigned place() const { return place_; }
  RESIDE_DEVICE bool leads() const { return member_ == 0; }

  /// Waits for this thread's logits, and returns the best. A NaN is below all others.
  RESIDE_DEVICE uint64_t receive() const {
    float best = -INFINITY;
    unsigned token = 0;
    for_batches([&](unsigned first) {
      Array<size_t, kBatch> words;
      RESIDE_UNROLL
      for (unsigned i = 0; i < kBatch; ++i) words[i] = word(first + 32 * i + lane());
      const auto logits = pass_.board.receive(words);
      RESIDE_UNROLL
      for (unsigned i = 0; i < kBatch; ++i) {
        if (!(logits[i] > best)) continue;
        best = logits[i];
        token = first + 32 * i + lane();
      }
    });
    return candidate(score_of(best), min(token, Vocabulary - 1));
  }

  /// Makes depths known. If `greatest` is not finite, no token has one.
  RESIDE_DEVICE void measure_from(float greatest, float temperature) {
    greatest_ = greatest;
    halvings_ = kLog2E / temperature;
  }

  /// After `receive`: the logits of the 32 tokens from `first`, without waiting for their trip.
  RESIDE_LANEWISE Lanes<unsigned> request(WholeWarp lanes, unsigned first) const {
    const auto load = [&](size_t index) { return pass_.board.request(index).word; };
    if (WholeWarp::kInVectors && first + 32 <= Vocabulary)
      return lanes.map([&](unsigned i) { return load(first_word_ + first + i); }, lanes.lane());
    return lanes.map([&](unsigned i) { return load(word(first + i)); }, lanes.lane());
  }

  /// kDeepest where there is no token, or none that can be drawn.
  RESIDE_LANEWISE Lanes<float> depths(WholeWarp lanes, unsigned first,
                                      const Lanes<unsigned>& words) const {
    const auto logits =
        lanes.map([](unsigned bits) { return Board::rounded(bit_cast<float>(bits)); }, words);
    const Lanes<float> depth = (greatest_ - logits) * halvings_;
    return select((depth < kDeepest) & (first + lanes.lane() < Vocabulary), depth,
                  Lanes<float>(kDeepest));
  }

  static RESIDE_LANEWISE Lanes<unsigned> levels(const Lanes<float>& depths) {
    return Lanes<unsigned>(Lanes<int>(depths * (kLevels / kDeepest)));
  }

  /// Calls `visit(first, depths)` for each 32 tokens of this warp.
  template <class Visit>
  RESIDE_LANEWISE void sweep(WholeWarp lanes, Visit visit) const {
    for_batches([&](unsigned first) {
      // On a GPU the trips overlap.
      constexpr unsigned kAhead = WholeWarp::kInVectors ? 1 : kBatch;
      for (unsigned at = first; at < first + 32 * kBatch; at += 32 * kAhead) {
        Array<Lanes<unsigned>, kAhead> words;
        RESIDE_UNROLL
        for (unsigned i = 0; i < kAhead; ++i) words[i] = request(lanes, at + 32 * i);
        RESIDE_UNROLL
        for (unsigned i = 0; i < kAhead; ++i)
          visit(at + 32 * i, depths(lanes, at + 32 * i, words[i]));
      }
    });
  }

 private:
  static constexpr unsigned kBatch = 8;

  RESIDE_DEVICE unsigned lane() const { return pass_.node().warp().lane(); }

  /// Past the vocabulary's end, the last token repeats.
  RESIDE_DEVICE size_t word(unsigned token) const {
    return first_word_ + min(token, Vocabulary - 1);
  }

  template <class Visit>
  RESIDE_DEVICE void for_batches(Visit visit) const {
    const Node& node = pass_.node();
    for (unsigned batch = member_ + node.warp().index() * members_;
         batch < divide_up(Vocabulary, 32 * kBatch); batch += members_ * node.warps())
      visit(batch * 32 * kBatch);
  }

  Pass& pass_;
  unsigned place_;
  unsigned member_;
  unsigned members_;
  size_t first_word_;
  float greatest_ = 0;
  float halvings_ = 0;
};

}  // namespace reside::graph::sampling
