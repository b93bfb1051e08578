// In each task, plain accesses rest on one primitive alone. Nodes have one warp.
#include <reside/program.hpp>

using reside::Grid;
using reside::Node;
using reside::Scope;

/// Threads of two lanes in each node pass values round the ring of nodes.
template <class Sync>
static void pass_round(Grid& grid, Sync sync) {
  const auto cells = grid.scratch<unsigned>(grid.nodes(), 1 << 17);
  const unsigned node = grid.node().index();
  unsigned value = node;
  for (unsigned round = 1; round < 3; ++round) {
    if (grid.node().thread() == 5) cells[node] = value;
    sync();
    if (grid.node().thread() == 9) value += cells[(node + round) % grid.nodes()];
    sync();
  }
  grid.count(0, value);
}

template <class Barrier>
static void pass_round_with(Grid& grid) {
  for (unsigned use = 0; use < 2; ++use) {
    Barrier barrier(grid, grid.scratch<typename Barrier::State>(1)[0]);
    pass_round(grid, [&] { barrier.sync(); });
  }
}

RESIDE_TASK(grid_sync)(Grid& grid) {
  pass_round(grid, [&] { grid.sync(); });
}
RESIDE_TASK(grid_sum)(Grid& grid) {
  pass_round(grid, [&] { grid.sum(1.0F); });
}
RESIDE_TASK(flat)(Grid& grid) { pass_round_with<reside::FlatBarrier>(grid); }
RESIDE_TASK(sense)(Grid& grid) { pass_round_with<reside::SenseBarrier>(grid); }
RESIDE_TASK(atomic_tree)(Grid& grid) { pass_round_with<reside::AtomicTreeBarrier>(grid); }
RESIDE_TASK(flag_tree)(Grid& grid) { pass_round_with<reside::FlagTreeBarrier>(grid); }

RESIDE_TASK(event)(Grid& grid) {
  reside::Event& event = grid.scratch<reside::Event>(1)[0];
  unsigned signals = 0;
  pass_round(grid, [&] {
    event.signal(grid.node());
    event.wait(grid.node(), signals += grid.nodes());
  });
}

RESIDE_TASK(event_taken)(Grid& grid) {
  reside::Event& event = grid.scratch<reside::Event>(1)[0];
  if (grid.node().index() == 0) {
    for (unsigned node = 1; node < grid.nodes(); ++node) event.take(grid.node(), 1);
  } else {
    // So that a signal comes between two takes.
    for (unsigned poll = 0; poll < 100 * grid.node().index(); ++poll)
      grid.node().wait_until([] { return true; });
    event.signal(grid.node());
  }
}

template <class T>
static void pass_round_by_channel(Grid& grid, reside::Ordering ordering) {
  reside::Channel<T> channel(ordering, grid, grid.scratch<uint64_t>(1024), 1, reside::After{0});
  const auto exchange = [&] {
    grid.node().sync();
    if (grid.node().leader()) channel.send(0, T{1});
    for (const unsigned node : grid.node().range(grid.nodes())) channel.receive(node, 0);
    channel.next();
    grid.node().sync();
  };
  ordering == reside::relaxed ? exchange() : pass_round(grid, exchange);
}

RESIDE_TASK(channel)(Grid& grid) {
  pass_round_by_channel<double>(grid, reside::Ordering::acquire_release);
}
RESIDE_TASK(relaxed_channel)(Grid& grid) { pass_round_by_channel<double>(grid, reside::relaxed); }

/// The holder stays for some polls, so that others have to wait.
template <class Lock, class... Reader>
static void hold(Node& node, Lock& lock, unsigned& count, unsigned polls, Reader... reader) {
  reside::with_lock(node, lock, reader..., [&] {
    for (unsigned poll = 0; poll < polls; ++poll) node.wait_until([] { return true; });
    if constexpr (sizeof...(Reader) == 0) ++count;
    node.count(0, count);
  });
}

template <class Lock>
static void take_turns(Grid& grid, unsigned polls = 3) {
  if (grid.node().thread() >= 3) return;
  for (unsigned round = 0; round < 3; ++round)
    hold(grid.node(), grid.scratch<Lock>(1)[0], grid.scratch<unsigned>(1, 1 << 17)[0], polls);
}

RESIDE_TASK(mutex)(Grid& grid) { take_turns<reside::Mutex<>>(grid, 300); }
RESIDE_TASK(spin_mutex)(Grid& grid) { take_turns<reside::SpinMutex<>>(grid, 20); }
RESIDE_TASK(queue_mutex)(Grid& grid) { take_turns<reside::QueueMutex<>>(grid, 20); }

RESIDE_TASK(semaphore)(Grid& grid) {
  auto& semaphore = grid.scratch<reside::SpinSemaphore<2>>(1)[0];
  unsigned& count = grid.scratch<unsigned>(1, 1 << 17)[0];
  for (unsigned round = 0; round < 4 && grid.node().thread() < 4; ++round) {
    if ((grid.node().thread() + round) % 4 == 0) {
      hold(grid.node(), semaphore, count, 20);
    } else {
      hold(grid.node(), semaphore, count, 20, reside::AsReader{});
    }
  }
}

RESIDE_TASK(locks_of_a_node)(Grid& grid) {
  Node& node = grid.node();
  struct Shared {
    reside::Mutex<Scope::node> mutex;
    reside::TicketMutex<Scope::node> ticket;
    reside::BackoffMutex<Scope::node> backoff;
    reside::BackoffSemaphore<2, Scope::node> semaphore;
    unsigned counts[4];
  };
  Shared& shared = node.shared<Shared>(1)[0];
  if (node.leader()) shared = {};
  node.sync();
  hold(node, shared.mutex, shared.counts[0], 1);
  hold(node, shared.ticket, shared.counts[1], 1);
  hold(node, shared.backoff, shared.counts[2], 1);
  hold(node, shared.semaphore, shared.counts[3], 1);
}

/// With a second warp, which takes what the last one fetches.
RESIDE_TASK(ring)(Grid& grid) {
  using Ring = reside::Ring<2, 256>;
  Ring ring(reside::relaxed, grid.node(), grid.node().shared<Ring::State>(1)[0]);
  for (unsigned tile = 0; tile < 4; ++tile) {
    ring.fetch(grid.scratch<unsigned>(64, size_t{256} * tile));
    grid.count(0, ring.take<unsigned>()[grid.node().thread() % 64]);
    ring.release();
    grid.node().sync();
  }
}

RESIDE_TASK(write_the_view)(Grid& grid) {
  if (grid.thread() == 40) grid.view().set(0, 1U);
}
