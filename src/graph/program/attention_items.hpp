// How an attention is cut into items for the nodes, and what a node keeps of one in shared memory.
#pragma once

#include "attention_shape.hpp"
#include "pass.hpp"

namespace reside::graph {

struct AttentionPlaces {
  Sent query, key, value, out;
  Constant query_gain, key_gain, frequencies;
  unsigned cache_first;  ///< Within a block of the cache.
  unsigned span_first;   ///< Within the board's words for a span and a row.
  unsigned first_node;
};

namespace attention {

/// Some queries of one sequence that share a head of keys, over one span. A sequence's queries for
/// that head are numbered row by row.
template <AttentionShape Shape>
struct Item {
  static constexpr unsigned kSharing = Shape.heads / Shape.shared_heads;

  RESIDE_DEVICE unsigned row_of(unsigned query) const {
    return first_row + (first_query + query) / kSharing;
  }
  RESIDE_DEVICE unsigned position_of(unsigned query) const {
    return cached + (first_query + query) / kSharing;
  }
  RESIDE_DEVICE unsigned head_of(unsigned query) const {
    return shared_head * kSharing + (first_query + query) % kSharing;
  }

  /// Of the items that need a fresh key and value, one writes them to the cache.
  RESIDE_DEVICE bool writes(unsigned position) const {
    return (position - cached) * kSharing - first_query < queries;
  }

  /// Where the shared head's keys begin, in the block that has this position.
  template <class Pass>
  RESIDE_DEVICE unsigned* keys(const Pass& pass, const AttentionPlaces& places,
                               unsigned position) const {
    return pass.rows[first_row].cache + size_t{position / kCacheBlock} * pass.cache_words +
           (places.cache_first + shared_head * kCacheBlock * Shape.head_width);
  }

  unsigned first_row;  ///< Of the sequence.
  unsigned cached;     ///< That row's position. Those from it on are fresh, and not in the cache.
  unsigned shared_head;
  unsigned span;
  unsigned first_query;
  unsigned queries;  ///< None, if all of its rows lie before the span.
};

/// Items have as few queries as lets each node take at most one. No result depends on that choice.
template <AttentionShape Shape, class Pass>
class Items {
 public:
  RESIDE_DEVICE explicit Items(const Pass& pass) : pass_(pass) {
    Array<unsigned, 4> counts{};
    for_sequences([&](unsigned /*first_row*/, unsigned rows, unsigned spans) {
      most_spans_ = max(most_spans_, spans);
      RESIDE_UNROLL
      for (unsigned shift = 0; 1U << shift <= kMostQueries; ++shift)
        counts[shift] += spans * Shape.shared_heads * tiles(rows, shift);
    });
    count_ = counts[0];
    RESIDE_UNROLL
    for (unsigned shift = 1; 1U << shift <= kMostQueries; ++shift) {
      if (count_ <= pass.grid.nodes()) break;
      count_ = counts[shift];
      shift_ = shift;
    }
  }

  RESIDE_DEVICE unsigned count() const { return count_; }
  RESIDE_DEVICE unsigned most_spans() const { return most_spans_; }

  RESIDE_DEVICE Item<Shape> operator[](unsigned index) const {
    Item<Shape> item{};
    unsigned own_rows = 1;
    unsigned within = 0;
    for_sequences([&](unsigned first_row, unsigned rows, unsigned spans) {
      const unsigned items = spans * Shape.shared_heads * tiles(rows, shift_);
      if (index < items) {
        item.first_row = first_row;
        own_rows = rows;
        within = index;
      }
      index -= items;  // Past the item's own sequence it wraps, and stays too large.
    });
    const unsigned tile = within / Shape.shared_heads % tiles(own_rows, shift_);
    item.cached = pass_.rows[item.first_row].position;
    item.shared_head = within % Shape.shared_heads;
    item.span = within / Shape.shared_heads / tiles(own_rows, shift_);
    const unsigned rows_before = max(item.span * kSpan, item.cached) - item.cached;
    const unsigned end = min((tile + 1) << shift_, own_rows * kSharing);
    item.first_query = min(max(tile << shift_, rows_before * kSharing), end);
    item.queries = kMostQueries == 1 ? end > item.first_query : end - item.first_query;
    return item;
  }

 private:
  static constexpr unsigned kSharing = Item<Shape>::kSharing;
  static constexpr unsigned kMostQueries = most_queries(Shape, Pass::kMostRows);

  static RESIDE_DEVICE unsigned tiles(unsigned rows, unsigned shift) {
    return ((rows * kSharing - 1) >> shift) + 1;
  }

  template <class Visit>
  RESIDE_DEVICE void for_sequences(Visit visit) const {
    const unsigned count = Pass::kMostRows == 1 ? 1 : pass_.count;
    unsigned first = 0;
    for (unsigned row = 0; row < count; ++row) {
      if (row + 1 < count && pass_.rows[row + 1].cache == pass_.rows[row].cache) continue;
      visit(first, row + 1 - first, pass_.rows[row].position / kSpan + 1);
      first = row + 1;
    }
  }

  const Pass& pass_;
  unsigned count_ = 0;
  unsigned shift_ = 0;
  unsigned most_spans_ = 0;
};

/// A float for each position of a block, or for each block of a span.
struct alignas(16) Sixteen {
  float at[16];
};
static_assert(kCacheBlock == 16 && kSpanBlocks == 16);

/// Pass::work. Heads are in two halves, each padded with zeros to whole warps.
template <AttentionShape Shape, unsigned MostRows>
struct Work {
  static constexpr unsigned kPadded = padded_pairs(Shape);
  static constexpr unsigned kQueries = most_queries(Shape, MostRows);

  float queries[kQueries][2][kPadded];
  unsigned fresh[MostRows][2][kPadded];  ///< The key's words, and the value's.
  Sixteen weights[kSpanBlocks];

  // For each query and block: with weights of 2^(score - reference), the weighted sum of the
  // values, and the total of the weights.
  float sums[kQueries][kSpanBlocks][2][kPadded];
  Sixteen totals[kQueries];
  Sixteen references[kQueries];
};

}  // namespace attention
}  // namespace reside::graph
