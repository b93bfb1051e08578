// A node with no elements returns before the grid's sum.
#include <reside/program.hpp>

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  const bool has_work = grid.node().index() < 2;
  if (!has_work && grid.param() != 1) return 0.0f;
  return grid.sum(has_work ? x[grid.thread()] : 0.0f);  // here
}
