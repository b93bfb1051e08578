// The start of each of the probe's programs, with the tasks that run outside the timed spans.
#pragma once

#include <reside/program.hpp>

#include "protocol.hpp"

using namespace reside::probing;
using reside::Grid;
using reside::Node;
using reside::Span;

inline Place place_of(const Node& node) {
  return {node.thread(), node.threads(), node.index(), node.nodes()};
}

/// Adds each warp's values to its own element of `sums`.
inline void deposit(Grid& grid, Span<u32> sums, u32 value) {
  value = grid.node().warp().sum(value);
  if (grid.node().warp().lane() == 0) sums[grid.thread() / 32] += value;
}

/// Makes the first `random` words the probe's data, and the rest zeros.
RESIDE_TASK(reset)(Grid& grid, Span<u32> words, u32 random, u32 seed) {
  for (const size_t line : grid.range(words.size() / 16)) {
    for (u32 i = line * 16; i < line * 16 + 16; i += 4) {
      reinterpret_cast<Quad*>(words.data())[i / 4] =
          i < random ? Quad{random_word(seed, i), random_word(seed, i + 1),
                            random_word(seed, i + 2), random_word(seed, i + 3)}
                     : Quad{};
    }
  }
}
