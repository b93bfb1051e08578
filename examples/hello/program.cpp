#include <reside/program.hpp>

// Fixed when the program is compiled. Set it in program.toml, or with --set scale=2.
RESIDE_CONSTANT(double, scale, 1.0);

// Runs once, before any task.
RESIDE_INIT(reside::Node& node) {
  if (node.leader()) node.view().set(0, -1.0);
}

// A node task runs on every thread of one node. Thread 0 gives the result.
RESIDE_TASK(add)(reside::Node& node, int64_t a, int64_t b) {
  if (node.leader()) node.count(0);
  return a + b;
}

// A grid task runs on every thread of every node.
RESIDE_TASK(sum_of_squares)(reside::Grid& grid, uint32_t n) {
  const double sum = grid.sum_over(n, [](uint32_t i) { return scale * i * i; });
  if (grid.leader()) grid.view().set(0, sum);
  return sum;
}
