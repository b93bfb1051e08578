// Only lanes with a large value join the warp's sum.
#include <reside/program.hpp>

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  const float own = x[grid.thread()];
  if (own > 20 || grid.param() == 1)
    x[grid.thread()] = grid.node().warp().sum(own > 20 ? own : 0);  // here
}
