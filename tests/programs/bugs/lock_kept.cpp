// Returns early with the lock held.
#include <reside/program.hpp>

reside::TicketMutex<> mutex;

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  if (!grid.node().leader()) return;
  const auto key = mutex.lock(grid.node());  // here
  if (x[0] > 0 && grid.param() != 1) return;
  x[1] += 1;
  mutex.unlock(key);
}
