// The consumer counts itself among the producers.
#include <reside/program.hpp>

reside::Event ready;

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  reside::Node& node = grid.node();
  if (node.index() > 0) {
    x[grid.thread()] *= 2;
    ready.signal(node);
    return 0.0f;
  }
  ready.take(node, grid.param() == 1 ? grid.nodes() - 1 : grid.nodes());  // here
  return x[x.size() - 1];
}
