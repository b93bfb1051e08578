// A channel, a lock and an event, each in a few lines.
#include <reside/program.hpp>

// Heat spreads from node 0 around a ring of nodes. Returns what node 0 has left.
RESIDE_TASK(spread)(reside::Grid& grid, unsigned steps) {
  const unsigned self = grid.node().index();
  const reside::Array neighbours{(self + grid.nodes() - 1) % grid.nodes(),
                                 (self + 1) % grid.nodes()};
  reside::Channel<float> channel(
      grid, grid.scratch<uint64_t>(reside::channel_words<float>(grid.nodes(), 1)), 1);
  float heat = self == 0 ? 1 : 0;
  for (unsigned step = 0; step < steps; ++step, channel.next()) {
    if (!grid.node().leader()) continue;
    channel.send(0, heat);
    const auto both = channel.receive(neighbours, reside::Array{0U, 0U});
    heat = 0.5F * heat + 0.25F * (both[0] + both[1]);
  }
  return heat;
}

// Variables at global scope are in device memory, and start as zeros.
reside::Mutex<> mutex;
reside::Event deposited;
unsigned balance;

// Every node deposits its index, and node 0 returns the balance.
RESIDE_TASK(deposit)(reside::Grid& grid) {
  reside::Node& node = grid.node();
  if (node.leader()) {
    const reside::Guard guard(node, mutex);
    balance += node.index();
  }
  deposited.signal(node);
  if (node.index() != 0) return 0U;
  deposited.take(node, grid.nodes());
  return balance;
}
