// Reads another node's elements after a barrier of its own node.
#include <reside/program.hpp>

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  const auto squares = grid.scratch<float>(x.size());
  for (auto i : grid.range(x.size())) squares[i] = x[i] * x[i];
  grid.param() == 1 ? grid.sync() : grid.node().sync();
  for (auto i : grid.range(x.size())) x[i] = squares[x.size() - 1 - i];
}
