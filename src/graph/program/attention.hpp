// The phase of causal attention over a cache.
#pragma once

#include "attention_block.hpp"
#include "attention_heads.hpp"
#include "attention_parts.hpp"

namespace reside::graph {
namespace attention {

template <AttentionShape Shape, class Pass, class Work, class Busy>
RESIDE_DEVICE void attend_item(Pass& pass, const AttentionPlaces& places, const Item<Shape>& item,
                               Work& work, Busy on_busy) {
  using Block = Block<Shape, Work>;
  // Wider heads don't fit in registers, and the CPU would only copy them.
  constexpr bool kHolds = !WholeWarp::kInVectors && Block::kEach <= 2;
  Node& node = pass.node();
  const Warp warp = node.warp();
  const auto block_at = [&](unsigned index) {
    const unsigned first = item.span * kSpan + index * kCacheBlock;
    return Block{work, item.keys(pass, places, first), first, item.cached};
  };

  // A warp has its next block on its way while it weighs one.
  constexpr bool kHoldsNext = kHolds && RESIDE_WARPS < kSpanBlocks;
  HeldWords<Block::kEach> held;
  HeldWords<Block::kEach> next;
  const auto load = [&](WholeWarp lanes, auto& words, unsigned index) {
    if (index < kSpanBlocks) words.load(lanes, block_at(index));
  };
  if constexpr (kHolds) {
    whole_warp(warp, [&](WholeWarp lanes) {
      load(lanes, held, warp.index());
      if constexpr (kHoldsNext) load(lanes, next, warp.index() + RESIDE_WARPS);
    });
  }
  receive_heads(pass, places, item, work);
  node.sync();
  on_busy();

  whole_warp(warp, [&](WholeWarp lanes) {
    RESIDE_NO_UNROLL
    for (unsigned before = 0; before < kSpanBlocks; before += node.warps()) {
      const unsigned index = before + warp.index();
      if (kSpanBlocks % node.warps() != 0 && index >= kSpanBlocks) break;
      const Block block = block_at(index);
      if (kHoldsNext && before != 0) {
        held = next;
        if constexpr (2 * RESIDE_WARPS < kSpanBlocks) load(lanes, next, index + RESIDE_WARPS);
      }
      const unsigned cached = block.below(item.cached);
      for (unsigned query = 0; query < item.queries; ++query) {
        const unsigned seen = block.below(item.position_of(query) + 1);
        if (seen == 0) {
          skip_block(lanes, work, query, index);
        } else if constexpr (kHolds) {
          held.reveal(lanes, block, seen);
          weigh_block(lanes, work, query, index, seen, held);
        } else {
          weigh_block(lanes, work, query, index, seen, [&](Kind kind, unsigned at, unsigned part) {
            if (at < cached) return block.from_cache(lanes, kind, at, part);
            return at < seen ? block.fresh(lanes, kind, at, part) : Lanes<unsigned>(0U);
          });
        }
      }
    }
  });
  node.sync();
  join_blocks(pass, places, item, work);
}

}  // namespace attention

/// Sends each row's attention over its sequence up to itself, and adds its key and value to the
/// cache. Within a task, the position in each place of `pass.rows` must never fall: a span's words
/// on the board would then be left out of a round, and might be needed again.
/// A node calls `on_busy()` when it has an item's inputs, and so will not poll for a while.
template <AttentionShape Shape, class Pass, class Busy>
RESIDE_DEVICE void attend(Pass& pass, const AttentionPlaces& places, Busy on_busy) {
  using Work = attention::Work<Shape, Pass::kMostRows>;
  static_assert(is_supported(Shape) && sizeof(Work) == work_bytes(Shape, Pass::kMostRows));
  pass.node().renew();
  const attention::Items<Shape, Pass> items(pass);
  const unsigned rank = pass.rank(places.first_node);
  for (unsigned index = rank; index < items.count(); index += pass.grid.nodes()) {
    const attention::Item<Shape> item = items[index];
    if (item.queries != 0)
      attention::attend_item(pass, places, item, *reinterpret_cast<Work*>(pass.work), on_busy);
  }
  // Only now may a node wait for other nodes' parts, as it owes them none.
  if (items.most_spans() > 1) attention::join_spans<Shape>(pass, places);
  if (rank < items.count()) pass.node().sync();
}

}  // namespace reside::graph
