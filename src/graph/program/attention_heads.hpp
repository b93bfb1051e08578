// Brings an item's queries and its fresh keys and values from the board to shared memory.
#pragma once

#include "attention_items.hpp"
#include "lanes_math.hpp"

namespace reside::graph::attention {

/// The norm and the rotation of a head, by a warp. Making one does all that needs no input.
template <AttentionShape Shape>
class HeadTurner {
 public:
  static constexpr unsigned kPairs = Shape.head_width / 2;
  static constexpr unsigned kEach = padded_pairs(Shape) / 32;

  /// A lane's pairs are `lane`, `lane + 32` and so on. Items 2i and 2i + 1 belong to its pair i.
  using Head = Array<float, 2 * kEach>;

  RESIDE_DEVICE HeadTurner(Warp warp, const float* gain, const float* frequencies,
                           unsigned position)
      : warp_(warp) {
    RESIDE_UNROLL
    for (unsigned i = 0; i < 2 * kEach; ++i) {
      if constexpr (Shape.normed) gain_[i] = gain[element(i)];
      if (Shape.rotary && i % 2 == 0)
        sincosf(static_cast<float>(position) * frequencies[element(i)], &turn_[i + 1], &turn_[i]);
    }
  }

  RESIDE_DEVICE bool has(unsigned i) const { return kPairs % 32 == 0 || pair(i) < kPairs; }
  RESIDE_DEVICE unsigned pair(unsigned i) const { return i / 2 * 32 + warp_.lane(); }

  /// A lane past the head's end repeats the last pair, so that all lanes of a warp wait together.
  RESIDE_DEVICE unsigned element(unsigned i) const {
    return (has(i) ? pair(i) : kPairs - 1) + i % 2 * kPairs;
  }

  RESIDE_DEVICE Head operator()(Head head) const {
    if constexpr (Shape.normed) {
      float squares = 0;
      RESIDE_UNROLL
      for (unsigned i = 0; i < 2 * kEach; ++i)
        if (has(i)) squares = fmaf(head[i], head[i], squares);
      const float sum = warp_.reduce(squares, Sum{});
      const float scale = inverse_sqrt(fmaf(sum, 1.0F / Shape.head_width, Shape.epsilon));
      RESIDE_UNROLL
      for (unsigned i = 0; i < 2 * kEach; ++i) head[i] = head[i] * scale * gain_[i];
    }
    RESIDE_UNROLL
    for (unsigned i = 0; Shape.rotary && i < 2 * kEach; i += 2) {
      const float low = head[i];
      head[i] = fmaf(low, turn_[i], -(head[i + 1] * turn_[i + 1]));
      head[i + 1] = fmaf(head[i + 1], turn_[i], low * turn_[i + 1]);
    }
    return head;
  }

 private:
  Warp warp_;
  Head gain_{};
  Head turn_{};  ///< Each pair's cosine and sine.
};

RESIDE_DEVICE unsigned packed(float low, float high) {
  return unsigned{Bf16(low).bits} | unsigned{Bf16(high).bits} << 16;
}

/// A warp takes a query, or a row's key and value. The last warps go first, as a short context
/// leaves them no block to load.
template <AttentionShape Shape, class Pass, class Work>
RESIDE_DEVICE void receive_heads(Pass& pass, const AttentionPlaces& places, const Item<Shape>& item,
                                 Work& work) {
  using Turner = HeadTurner<Shape>;
  constexpr unsigned kItems = 2 * Turner::kEach;
  const Node& node = pass.node();
  const unsigned first_fresh = max(item.cached, item.span * kSpan);
  const unsigned end_fresh = min(item.position_of(item.queries - 1) + 1, (item.span + 1) * kSpan);
  const unsigned jobs = item.queries + (max(first_fresh, end_fresh) - first_fresh);

  for (unsigned job = node.warps() - 1 - node.warp().index(); job < jobs; job += node.warps()) {
    // Both kinds of job share their instructions, so a query is received twice over.
    const bool is_query = job < item.queries;
    const unsigned position = is_query ? item.position_of(job) : first_fresh + (job - item.queries);
    const unsigned row = item.first_row + (position - item.cached);
    const unsigned first = (is_query ? item.head_of(job) : item.shared_head) * Shape.head_width;
    const Turner turner(node.warp(),
                        pass.constants + (is_query ? places.query_gain : places.key_gain).first,
                        pass.constants + places.frequencies.first, position);
    unsigned* const kept =
        item.keys(pass, places, position) + position % kCacheBlock * Turner::kPairs;
    const size_t turned = pass.word(is_query ? places.query : places.key, row, first);
    const size_t plain = pass.word(is_query ? places.query : places.value, row, first);
    Array<size_t, 2 * kItems> words;
    RESIDE_UNROLL
    for (unsigned i = 0; i < 2 * kItems; ++i)
      words[i] = (i < kItems ? turned : plain) + turner.element(i % kItems);

    const auto received = pass.board.receive(words);
    typename Turner::Head head;
    RESIDE_UNROLL
    for (unsigned i = 0; i < kItems; ++i) head[i] = received[i];
    head = turner(head);

    RESIDE_UNROLL
    for (unsigned i = 0; i < kItems; i += 2) {
      const unsigned pair = turner.pair(i);
      if (is_query) {
        // Scores are then exponents of two.
        constexpr float kScale = Shape.scale * kLog2E;
        work.queries[job][0][pair] = turner.has(i) ? head[i] * kScale : 0;
        work.queries[job][1][pair] = turner.has(i) ? head[i + 1] * kScale : 0;
        continue;
      }
      const unsigned key = packed(head[i], head[i + 1]);
      const unsigned value = packed(received[kItems + i], received[kItems + i + 1]);
      work.fresh[position - item.cached][0][pair] = turner.has(i) ? key : 0;
      work.fresh[position - item.cached][1][pair] = turner.has(i) ? value : 0;
      if (turner.has(i) && item.writes(position)) {
        kept[pair] = key;
        kept[kCacheBlock * Turner::kPairs + pair] = value;
      }
    }
  }
}

}  // namespace reside::graph::attention
