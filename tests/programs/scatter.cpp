#include <reside/program.hpp>

using reside::AtomicSum;
using reside::Grid;
using reside::Span;

static_assert(sizeof(AtomicSum<float>) == 88 && sizeof(AtomicSum<double>) == 536);

RESIDE_TASK(scatter_4)(Grid& grid, Span<float> out, Span<const int> at, Span<const float> terms) {
  const auto room = grid.scratch<AtomicSum<float>>(out.size());
  reside::scatter_add(grid, out, at, terms, room);  // scatters
}

RESIDE_TASK(scatter_8)(Grid& grid, Span<double> out, Span<int> at, Span<double> terms) {
  reside::scatter_add(grid, out, at, terms, grid.scratch<AtomicSum<double>>(out.size()));
}

AtomicSum<float> totals[8];

/// Each node sums its share in shared memory first.
RESIDE_TASK(in_parts)(Grid& grid, Span<float> out, Span<const int> at, Span<const float> terms) {
  reside::Node& node = grid.node();
  const auto own = node.shared<AtomicSum<float>>(8);
  for (const int bin : node.range(8)) own[bin].clear();
  node.sync();
  for (const auto i : grid.range(terms.size())) own[at[i]].add(terms[i]);
  node.sync();
  for (const int bin : node.range(8)) totals[bin].add(own[bin]);
  grid.sync();
  for (const int bin : grid.range(8)) out[bin] = totals[bin].value();
}
