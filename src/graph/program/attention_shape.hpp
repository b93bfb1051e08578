// The sizes of an attention, which the host and the program agree on.
#pragma once

#include "protocol.hpp"

namespace reside::graph {

struct AttentionShape {
  unsigned heads;
  unsigned shared_heads;  ///< Of the key and the value.
  unsigned head_width;
  bool rotary;
  bool normed;  ///< Each head of the query and the key has an RMS norm before the rotation.
  float scale;
  float epsilon;
};

constexpr unsigned kSpanBlocks = kSpan / kCacheBlock;

constexpr bool is_supported(const AttentionShape& shape) {
  return shape.heads != 0 && shape.shared_heads != 0 && shape.heads % shape.shared_heads == 0 &&
         shape.head_width != 0 && shape.head_width % 2 == 0 && shape.head_width <= 256;
}

/// For kCacheBlock positions. Each shared head has its keys and then its values, position by
/// position. In a head of 2n elements, word i holds element i in its low half and i + n in its
/// high.
constexpr unsigned cache_words(const AttentionShape& shape) {
  return shape.shared_heads * kCacheBlock * shape.head_width;
}

/// Of the board, for each span and row.
constexpr unsigned span_words(const AttentionShape& shape) {
  return 2 * shape.heads * shape.head_width;
}

/// How many nodes one row keeps busy within its first span.
constexpr unsigned attention_nodes(const AttentionShape& shape) { return shape.heads; }

/// A lane takes elements i and i + n of a head together, so a warp takes this many such pairs.
constexpr unsigned padded_pairs(const AttentionShape& shape) {
  return round_up(shape.head_width / 2, 32);
}

/// How many queries, each a head of a row, may share one load of keys and values. A power of two.
constexpr unsigned most_queries(const AttentionShape& shape, unsigned most_rows) {
  const unsigned room = (most_rows == 1 ? 128 : most_rows < 8 ? 256 : 512) / padded_pairs(shape);
  const unsigned sharing = most_rows * (shape.heads / shape.shared_heads);
  unsigned queries = 1;
  while (queries < 8 && queries < sharing && 2 * queries <= room) queries *= 2;
  return queries;
}

/// Of Pass::work.
constexpr unsigned work_bytes(const AttentionShape& shape, unsigned most_rows) {
  const unsigned head = 2 * padded_pairs(shape);
  const unsigned query = head + kSpanBlocks * (head + 2);
  return 4 * (most_queries(shape, most_rows) * query + most_rows * head + kSpan);
}

}  // namespace reside::graph
