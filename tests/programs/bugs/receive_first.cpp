// Every node of a ring receives before it sends.
#include <reside/program.hpp>

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  using Channel = reside::Channel<float>;
  Channel channel(grid, grid.scratch<uint64_t>(reside::channel_words<float>(grid.nodes(), 1)), 1);
  if (!grid.node().leader()) return;
  const unsigned self = grid.node().index();
  if (grid.param() == 1) channel.send(0, x[self]);
  const float next = channel.receive((self + 1) % grid.nodes(), 0);  // here
  if (grid.param() != 1) channel.send(0, x[self]);
  x[self] = next;
}
