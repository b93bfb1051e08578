// Joins the parts of an attention in a fixed order: a span's blocks, and then a row's spans.
#pragma once

#include "attention_items.hpp"
#include "lanes_math.hpp"

namespace reside::graph::attention {

/// Of items i and i + 8, then of those sums i and i + 4, and so on.
RESIDE_DEVICE float tree_sum(Sixteen terms) {
  RESIDE_UNROLL
  for (unsigned half = 8; half != 0; half /= 2) {
    RESIDE_UNROLL
    for (unsigned i = 0; i < 8; ++i)
      if (i < half) terms.at[i] += terms.at[i + half];
  }
  return terms.at[0];
}

/// A span has a quad for each pair of a head's elements: their sums, the total and the reference.
template <AttentionShape Shape, class Pass>
RESIDE_DEVICE size_t part_word(const Pass& pass, const AttentionPlaces& places, unsigned span,
                               unsigned row, unsigned head, unsigned pair) {
  return pass.word_of_span(span, row, places.span_first + 2 * head * Shape.head_width + 4 * pair);
}

/// A thread takes an element of a query. It sends the result if the row has one span, and
/// otherwise the span's part.
template <AttentionShape Shape, class Pass, class Work>
RESIDE_DEVICE void join_blocks(Pass& pass, const AttentionPlaces& places, const Item<Shape>& item,
                               const Work& work) {
  constexpr unsigned kWidth = Shape.head_width;
  const Node& node = pass.node();
  for (unsigned i = node.thread(); i < item.queries * kWidth; i += node.threads()) {
    const unsigned query = i / kWidth;
    const unsigned element = i % kWidth;
    const Sixteen references = work.references[query];
    Sixteen totals = work.totals[query];
    Sixteen sums;
    unsigned any_reference = 0;
    RESIDE_UNROLL
    for (unsigned block = 0; block < kSpanBlocks; ++block) {
      sums.at[block] = work.sums[query][block][element / (kWidth / 2)][element % (kWidth / 2)];
      any_reference |= bit_cast<unsigned>(references.at[block]);
    }
    float sum = tree_sum(sums);
    float total = tree_sum(totals);
    float reference = 0;
    if (RESIDE_UNLIKELY(any_reference != 0)) {
      const unsigned blocks =
          min((item.position_of(query) - item.span * kSpan) / kCacheBlock + 1, kSpanBlocks);
      reference = kLowest;
      for (unsigned block = 0; block < blocks; ++block)
        reference = fmaxf(reference, work.references[query].at[block]);
      sum = total = 0;
      for (unsigned block = 0; block < blocks; ++block) {
        const float factor = exp2f(work.references[query].at[block] - reference);
        sum = fmaf(factor, work.sums[query][block][element / (kWidth / 2)][element % (kWidth / 2)],
                   sum);
        total = fmaf(factor, work.totals[query].at[block], total);
      }
    }

    const unsigned row = item.row_of(query);
    const unsigned head = item.head_of(query);
    if (item.position_of(query) < kSpan) {
      pass.board.send(pass.word(places.out, row, head * kWidth + element), sum / total);
    } else {
      const unsigned half = element / (kWidth / 2);
      const size_t first =
          part_word<Shape>(pass, places, item.span, row, head, element % (kWidth / 2));
      pass.board.send(first + half, sum);
      pass.board.send(first + 2 + half, half == 0 ? total : reference);
    }
  }
}

/// For the rows that have several spans. A thread takes two elements, and adds the spans in turn.
template <AttentionShape Shape, class Pass>
RESIDE_DEVICE void join_spans(Pass& pass, const AttentionPlaces& places) {
  constexpr unsigned kPairs = Shape.head_width / 2;
  constexpr unsigned kRowWarps = divide_up(Shape.heads * kPairs, 32);
  constexpr unsigned kAtOnce = 6;
  Node& node = pass.node();
  node.renew();
  const unsigned nodes = pass.grid.nodes();
  // From the last node, which is the least likely to have had an item.
  for (unsigned job = nodes - 1 - pass.rank(places.first_node) + node.warp().index() * nodes;
       job < pass.count * kRowWarps; job += nodes * node.warps()) {
    const unsigned row = job / kRowWarps;
    const unsigned last = pass.rows[row].position / kSpan;
    if (last == 0) continue;
    const unsigned own = job % kRowWarps * 32 + node.warp().lane();
    const unsigned head = min(own / kPairs, Shape.heads - 1);
    const unsigned pair = own % kPairs;

    Array<float, 3> joined{};  // Both sums, and the total.
    float reference = kLowest;
    for (unsigned first = 0; first <= last; first += kAtOnce) {
      Array<size_t, kAtOnce> words;
      RESIDE_UNROLL
      for (unsigned i = 0; i < kAtOnce; ++i)
        words[i] = part_word<Shape>(pass, places, min(first + i, last), row, head, pair);
      const auto parts = pass.board.receive_quads(words);
      RESIDE_UNROLL
      for (unsigned i = 0; i < kAtOnce; ++i) {
        if (first + i > last) break;
        const Board::Quad& part = parts[i];
        if (first + i == 0) reference = part[3];
        float earlier = 1;
        float later = 1;
        if (RESIDE_UNLIKELY(part[3] != reference)) {
          (part[3] > reference ? earlier : later) = exp2f(-fabsf(part[3] - reference));
          reference = fmaxf(reference, part[3]);
        }
        RESIDE_UNROLL
        for (unsigned j = 0; j < 3; ++j) joined[j] = fmaf(later, part[j], earlier * joined[j]);
      }
    }
    if (own >= Shape.heads * kPairs) continue;
    const size_t out = pass.word(places.out, row, head * Shape.head_width + pair);
    pass.board.send(out, joined[0] / joined[2]);
    pass.board.send(out + kPairs, joined[1] / joined[2]);
  }
}

}  // namespace reside::graph::attention
