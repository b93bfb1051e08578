// Each task returns how many values were not what their sender sent.
#include <reside/program.hpp>

#include "barrier_stress.hpp"

using reside::Array;
using reside::Span;

/// Any bits, all zeros and all ones among them.
uint64_t payload(unsigned node, unsigned element, unsigned round) {
  const uint64_t mixed = (node + 4099ULL * (element + 1031ULL * round)) * 0x9e3779b97f4a7c15;
  return mixed % 7 == 0 ? 0 : mixed % 7 == 1 ? ~0ULL : mixed;
}

template <class Channel>
struct NearWrap : Channel {
  using Channel::Channel;
  void skip_to(unsigned round) { this->round_ = round; }
};

RESIDE_TASK(neighbours)(reside::Grid& grid, Span<uint64_t> memory, unsigned first_round,
                        unsigned rounds) {
  reside::Node& node = grid.node();
  NearWrap<reside::Channel<uint64_t>> channel(grid, memory, node.threads() + 1);
  const Array from{(node.index() + grid.nodes() - 1) % grid.nodes(),
                   (node.index() + 1) % grid.nodes()};
  // The spare element is sent in round 1, and next in the round 1 after the wrap: it must be fresh.
  const auto trade_spare = [&](unsigned salt) -> unsigned {
    if (!node.leader()) return 0;
    if (node.index() == 0) dawdle();
    channel.send(node.threads(), payload(node.index(), salt, 0) | salt);
    return channel.receive(from[0], node.threads()) != (payload(from[0], salt, 0) | salt) ? 1 : 0;
  };
  unsigned wrong = trade_spare(1);
  grid.sync();
  channel.skip_to(first_round);
  for (unsigned round = 0; round < rounds; ++round, channel.next()) {
    if (first_round + round == 0) wrong += trade_spare(2);
    if (node.index() == round % grid.nodes()) dawdle();
    channel.send(node.thread(), payload(node.index(), node.thread(), round));
    const auto both = channel.receive(from, Array{node.thread(), node.thread()});
    for (unsigned k = 0; k < 2; ++k)
      wrong += both[k] != payload(from[k], node.thread(), round) ? 1 : 0;
  }
  return grid.sum(wrong);
}

/// Every thread hears one of another node, through an inlet that it makes once.
template <class T>
unsigned wrong_at_inlets(reside::Grid& grid, Span<uint64_t> memory, unsigned first_round,
                         unsigned rounds) {
  reside::Node& node = grid.node();
  NearWrap<reside::Channel<T>> channel(reside::relaxed, grid, memory, node.threads());
  channel.skip_to(first_round);
  const unsigned from = node.thread() % grid.nodes();
  const auto outlet = channel.outlet(node.thread());
  const auto inlet = channel.inlet(from, node.thread() ^ 1);
  unsigned wrong = 0;
  for (unsigned round = 0; round < rounds; ++round, channel.next()) {
    if (node.index() == round % grid.nodes()) dawdle();
    channel.send(outlet, static_cast<T>(payload(node.index(), node.thread(), round)));
    if (node.index() == (round + 2) % grid.nodes()) dawdle();
    wrong +=
        channel.receive(inlet) != static_cast<T>(payload(from, node.thread() ^ 1, round)) ? 1 : 0;
    node.sync();
  }
  return wrong;
}

RESIDE_TASK(inlets)(reside::Grid& grid, Span<uint64_t> memory, unsigned first_round,
                    unsigned rounds) {
  const unsigned wrong = wrong_at_inlets<uint64_t>(grid, memory, first_round, rounds);
  return grid.sum(wrong + wrong_at_inlets<uint32_t>(grid, memory, first_round, rounds));
}

/// Goes on after an earlier task's rounds. Returns the last one, or 0 for a wrong value.
RESIDE_TASK(resume)(reside::Grid& grid, Span<uint64_t> memory, unsigned last_round, unsigned salt) {
  reside::Channel<uint64_t> channel(reside::relaxed, grid, memory, 1, reside::After{last_round});
  const unsigned self = grid.node().index();
  const auto inlet = channel.inlet(grid.node().thread() % grid.nodes(), 0);
  unsigned wrong = 0;
  for (unsigned round = 0; round < 3; ++round) {
    if (round != 0) channel.next();
    if (self == round) dawdle();
    if (grid.node().leader()) channel.send(0, payload(self, salt, round));
    const uint64_t found = channel.receive_paced(Array{inlet})[0];
    wrong += found != payload(grid.node().thread() % grid.nodes(), salt, round) ? 1 : 0;
    grid.node().sync();
  }
  return grid.sum(wrong) == 0 ? channel.round() : 0;
}

/// Thread 0, whose waits are traced, hears itself and three nodes on each side at once.
RESIDE_TASK(paced)(reside::Grid& grid, Span<uint64_t> memory, unsigned rounds) {
  constexpr unsigned kHeard = 7;
  reside::Channel<uint64_t> channel(grid, memory, 1);
  const unsigned self = grid.node().index();
  const auto from = [&](unsigned k) { return (self + grid.nodes() + k - 3) % grid.nodes(); };
  Array<reside::Channel<uint64_t>::Inlet, kHeard> inlets;
  for (unsigned k = 0; k < kHeard; ++k) inlets[k] = channel.inlet(from(k), 0);
  unsigned wrong = 0;
  for (unsigned round = 0; round < rounds; ++round, channel.next()) {
    if (!grid.node().leader()) continue;
    channel.send(0, payload(self, 0, round));
    const auto found = channel.receive_paced(inlets);
    for (unsigned k = 0; k < kHeard; ++k) wrong += found[k] != payload(from(k), 0, round) ? 1 : 0;
  }
  return grid.sum(wrong);
}

RESIDE_TASK(all_to_all)(reside::Grid& grid, Span<uint64_t> memory, unsigned rounds) {
  reside::Node& node = grid.node();
  reside::Channel<float> channel(grid, memory, grid.nodes());
  unsigned wrong = 0;
  for (unsigned round = 0; round < rounds; ++round, channel.next()) {
    for (const unsigned to : node.range(grid.nodes()))
      channel.send(
          to, reside::bit_cast<float>(static_cast<uint32_t>(payload(node.index(), to, round))));
    for (const unsigned from : node.range(grid.nodes())) {
      wrong += reside::bit_cast<uint32_t>(channel.receive(from, node.index())) !=
                       static_cast<uint32_t>(payload(from, node.index(), round))
                   ? 1
                   : 0;
    }
  }
  return grid.sum(wrong);
}

struct Events {
  reside::Event filled;
  reside::Event emptied;
};

/// Node 0 consumes what all others produce. `missing` is a planted bug: it waits for too few.
RESIDE_TASK(produce)(reside::Grid& grid, Span<uint64_t> data, unsigned first_total, unsigned rounds,
                     unsigned missing) {
  reside::Node& node = grid.node();
  Events& events = grid.scratch<Events>(1)[0];
  if (grid.leader()) *reinterpret_cast<uint32_t*>(&events.emptied) = first_total;
  grid.sync();
  unsigned wrong = 0;
  for (unsigned round = 0; round < rounds; ++round) {
    if (node.index() == 0) {
      events.filled.take(node, grid.nodes() - 1 - missing);
      for (unsigned from = grid.nodes() - 1; from > 0; --from)
        wrong += data[from * node.threads() + node.thread()] != payload(from, node.thread(), round)
                     ? 1
                     : 0;
      events.emptied.signal(node);
    } else {
      for (int i = 0; i < 20 && node.index() == grid.nodes() - 1; ++i) dawdle();
      data[grid.thread()] = payload(node.index(), node.thread(), round);
      events.filled.signal(node);
      events.emptied.wait(node, first_total + round + 1);
    }
  }
  return grid.sum(wrong);
}
