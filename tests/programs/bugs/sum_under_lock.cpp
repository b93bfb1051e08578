// Adds floats under a lock, in whichever order the nodes come.
#include <reside/program.hpp>

reside::QueueMutex<> mutex;
float total;

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  const float own = grid.node().index() == 0 ? 16777216 : x[0];
  if (grid.param() == 1) return grid.sum(grid.node().leader() ? own : 0);
  if (grid.node().leader()) {
    const reside::Guard guard(grid.node(), mutex);
    total += own;
  }
  grid.sync();
  return total;
}
