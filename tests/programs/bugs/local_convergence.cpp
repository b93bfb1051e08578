// Each node stops iterating when its own error is small.
#include <reside/program.hpp>

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  float error = x[grid.thread()];
  while ((grid.param() == 1 ? grid.max(error) : grid.node().max(error)) > 1) {
    error /= 2;
    grid.sync();  // here
  }
  x[grid.thread()] = error;
}
