// What the graph library's host side and its programs agree on.
#pragma once

namespace reside::graph {

/// A cache is an array of blocks of this many positions, so it grows at its end.
constexpr unsigned kCacheBlock = 16;

/// Attention gives a node this many positions at a time.
constexpr unsigned kSpan = 256;

constexpr unsigned divide_up(unsigned amount, unsigned parts) {
  return (amount + parts - 1) / parts;
}
constexpr unsigned round_up(unsigned amount, unsigned unit) {
  return divide_up(amount, unit) * unit;
}

}  // namespace reside::graph
