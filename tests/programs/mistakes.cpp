// A task for each mistake. The tests find a mistake's line by the comment at its end.
#include <reside/program.hpp>

using reside::Grid;
using reside::Node;
using reside::Span;

RESIDE_TASK(fine)(Grid& grid) { return grid.sum(1); }

RESIDE_TASK(skip_barrier)(Grid& grid) {
  grid.sync();
  if (grid.node().index() != 1) grid.sync();  // skip_barrier
}

RESIDE_TASK(skip_sum)(Grid& grid) {
  if (grid.node().index() != 1) grid.sum(1.0F);  // skip_sum
}

RESIDE_TASK(mix_collectives)(Grid& grid) {
  if (grid.node().index() == 1) {
    grid.node().wait_until([&] { return grid.view().get<uint32_t>(0) != 0; });
  }
  grid.sync();
}

RESIDE_TASK(skip_tree_barrier)(Grid& grid) {
  reside::FlagTreeBarrier barrier(grid, grid.scratch<reside::FlagTreeBarrier::State>(1)[0]);
  if (grid.node().index() != 1) barrier.sync();  // skip_tree_barrier
}

RESIDE_TASK(endless_barriers)(Grid& grid) {
  while (grid.view().get<uint32_t>(0) == 0) grid.sync();
}

RESIDE_TASK(endless_node_sums)(Node& node, float start) {
  // The bound is far past any deadline here, and only keeps a broken one from hanging the test.
  for (int i = 0; i < 100'000'000; ++i) start = node.sum(start);  // endless_node_sums
  return start;
}

RESIDE_TASK(endless_slow_steps)(Node& node) {
  for (int step = 0; step < 100; ++step) {
    const uint64_t start = reside::detail::arch::now_ns();
    while (node.leader() && reside::detail::arch::now_ns() - start < 100'000'000) {
    }
    node.sync();
  }
}

RESIDE_TASK(wait_for_host)(Node& node) {
  node.view().set<uint32_t>(4, 1);
  if (node.leader())
    node.wait_until([&] { return node.view().get<uint32_t>(0) != 0; });  // wait_for_host
  node.sync();
}

RESIDE_TASK(reach_no_wait)(Node& node) {
  const uint64_t start = reside::detail::arch::now_ns();
  const volatile uint8_t* flag = reside::detail::node_resources().view;
  while (node.leader() && *flag == 0 && reside::detail::arch::now_ns() - start < 20'000'000'000) {
  }
}

RESIDE_TASK(spin_on_view)(Node& node) {
  const uint64_t start = reside::detail::arch::now_ns();
  while (reside::detail::arch::now_ns() - start < 20'000'000'000) {
    if (!node.leader() || node.view().get<uint32_t>(0) != 0) break;  // spin_on_view
  }
}

RESIDE_TASK(false_assertion)(Grid& grid, unsigned limit) {
  RESIDE_ASSERT(grid.thread() != limit);  // false_assertion
  grid.sync();
}

RESIDE_TASK(warp_skips_sync)(Node& node) {
  if (node.thread() < 32) node.sync();  // warp_skips_sync
}

RESIDE_TASK(lanes_skip_sync)(Node& node) {
  if (node.thread() < 40) node.sync();  // lanes_skip_sync
}

RESIDE_TASK(lanes_skip_sum)(Node& node) {
  if (node.thread() < 40) node.sum(1.0F);  // lanes_skip_sum
}

RESIDE_TASK(lanes_skip_warp_sum)(Node& node) {
  double value = node.thread();
  if (node.thread() < 40) value = node.warp().sum(value);  // lanes_skip_warp_sum
  return node.sum(value);
}

RESIDE_TASK(past_span)(Grid& grid, Span<float> x) {
  if (grid.thread() == grid.node().threads() + 3) x[x.size()] = 1;  // past_span
  while (grid.view().get<uint32_t>(0) == 0) grid.sync();
}

RESIDE_TASK(past_view)(Node& node, unsigned offset) {
  const auto read = node.view().get<uint32_t>(offset);  // past_view
  node.view().set(8, read + 7);
}

RESIDE_TASK(past_shared)(Node& node) { node.shared<double>(1000)[0] = 1; }     // past_shared
RESIDE_TASK(past_scratch)(Node& node) { node.scratch<char>(1 << 30)[0] = 1; }  // past_scratch
RESIDE_TASK(bad_source)(Node& node) { return node.broadcast(1, 5000); }        // bad_source

RESIDE_TASK(mix_barriers)(Grid& grid) {
  if (grid.node().thread() < 32) return grid.sync();
  grid.node().sync();
}

RESIDE_TASK(arrive_twice)(Grid& grid) {
  grid.arrive();
  grid.arrive();  // arrive_twice
}

RESIDE_TASK(not_a_member)(Grid& grid) {
  auto& state = grid.scratch<reside::FlatBarrier::State>(1)[0];
  const reside::FlatBarrier barrier(grid, state, reside::NodeSet{0, 1});  // not_a_member
}

RESIDE_TASK(wrapped_members)(Grid& grid) {
  auto& state = grid.scratch<reside::FlatBarrier::State>(1)[0];
  if (grid.node().index() > 1) return;
  const reside::FlatBarrier barrier(grid, state, reside::NodeSet{~0U, 3});  // wrapped_members
}

template <class Lock>
void keep_lock(Grid& grid) {
  Lock& lock = grid.scratch<Lock>(1)[0];
  if (grid.thread() == grid.node().threads() + 5) static_cast<void>(lock.lock(grid.node()));
  grid.sync();
  if (grid.thread() == 2) lock.unlock(lock.lock(grid.node()));  // keep_lock
}

RESIDE_TASK(keep_lock)(Grid& grid, int kind) {
  if (kind == 0) keep_lock<reside::BackoffMutex<>>(grid);
  if (kind == 1) keep_lock<reside::QueueMutex<>>(grid);
  if (kind == 2) keep_lock<reside::TicketMutex<>>(grid);
  if (kind == 3) keep_lock<reside::BackoffSemaphore<2>>(grid);
  if (kind == 4) keep_lock<reside::Mutex<>>(grid);
}

RESIDE_TASK(no_signal)(Grid& grid) {
  reside::Event& event = grid.scratch<reside::Event>(1)[0];
  if (grid.node().index() == 2) event.signal(grid.node());
  if (grid.node().index() == 0) event.wait(grid.node(), 2);  // no_signal
}

RESIDE_TASK(no_send)(Grid& grid, unsigned rounds_ahead) {
  reside::Channel<float> channel(grid, grid.scratch<uint64_t>(size_t{8} * grid.nodes()), 4);
  for (unsigned round = 0; round < rounds_ahead && grid.node().index() == 1;
       ++round, channel.next()) {
    if (grid.node().leader()) channel.send(3, 1);
  }
  grid.sync();
  if (grid.leader()) channel.receive(1, 3);  // no_send
}
