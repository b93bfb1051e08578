// Our side of each row of reside-bench. The constant `row` compiles in one loop alone.
#include <reside/program.hpp>

#include "sides.hpp"
#include "workloads.hpp"

RESIDE_CONSTANT(int, row, 0);

namespace {

using bench::Ours;

template <class Barrier>
void run_barrier(reside::Grid& grid, bench::Thread self) {
  Barrier barrier(grid, grid.scratch<typename Barrier::State>(1)[0]);
  bench::exchange_loop(self, [&] { barrier.sync(); });
}

template <class Mutex, unsigned Gap = 0>
void run_mutex(reside::Grid& grid, bench::Thread self) {
  Mutex& mutex = grid.scratch<Mutex>(1)[0];
  if (!grid.node().leader()) return;
  bench::mutex_loop<Gap>(self, [&](auto section) {
    const reside::Guard guard(grid.node(), mutex);
    section();
  });
}

void run_channel(reside::Grid& grid, bench::Thread self) {
  const reside::Node& node = grid.node();
  reside::Channel<float> channel(reside::relaxed, grid,
                                 grid.scratch<uint64_t>(size_t{2} * self.count), node.threads());
  const reside::Array neighbours{(node.index() + grid.nodes() - 1) % grid.nodes(),
                                 (node.index() + 1) % grid.nodes()};
  bench::neighbour_loop(self, [&](float value, unsigned /*step*/) {
    channel.send(node.thread(), value);
    const auto both = channel.receive(neighbours, reside::Array{node.thread(), node.thread()});
    channel.next();
    return both[0] + both[1];
  });
}

template <Ours Which>
void run(reside::Grid& grid, bench::Thread self) {
  reside::Node& node = grid.node();
  if constexpr (Which == Ours::barrier) bench::exchange_loop(self, [&] { grid.sync(); });
  if constexpr (Which == Ours::flat_barrier) run_barrier<reside::FlatBarrier>(grid, self);
  if constexpr (Which == Ours::sense_barrier) run_barrier<reside::SenseBarrier>(grid, self);
  if constexpr (Which == Ours::atomic_tree_barrier)
    run_barrier<reside::AtomicTreeBarrier>(grid, self);
  if constexpr (Which == Ours::flag_tree_barrier) run_barrier<reside::FlagTreeBarrier>(grid, self);
  if constexpr (Which == Ours::node_sum)
    bench::sum_loop<float>(self, [&](float x, unsigned) { return node.sum(x); });
  if constexpr (Which == Ours::node_scan)
    bench::scan_loop(self, [&](float x, unsigned) { return node.inclusive_sum(x); });
  if constexpr (Which == Ours::grid_sum_f32)
    bench::sum_loop<float>(self, [&](float x, unsigned) { return grid.sum(reside::relaxed, x); });
  if constexpr (Which == Ours::grid_sum_f64)
    bench::sum_loop<double>(self, [&](double x, unsigned) { return grid.sum(reside::relaxed, x); });
  if constexpr (Which == Ours::grid_sum_ordered)
    bench::publishing_sum_loop(self, [&](float x, unsigned) { return grid.sum(x); });
  if constexpr (Which == Ours::channel) run_channel(grid, self);
  if constexpr (Which == Ours::mutex) run_mutex<reside::Mutex<>>(grid, self);
  if constexpr (Which == Ours::mutex_with_gaps)
    run_mutex<reside::Mutex<>, bench::kLockGap>(grid, self);
  if constexpr (Which == Ours::spin_mutex) run_mutex<reside::SpinMutex<>>(grid, self);
  if constexpr (Which == Ours::backoff_mutex) run_mutex<reside::BackoffMutex<>>(grid, self);
  if constexpr (Which == Ours::ticket_mutex) run_mutex<reside::TicketMutex<>>(grid, self);
  if constexpr (Which == Ours::queue_mutex) run_mutex<reside::QueueMutex<>>(grid, self);
}

}  // namespace

RESIDE_TASK(measure)(reside::Grid& grid, reside::Span<const uint32_t> input,
                     reside::Span<uint32_t> output, reside::Span<uint32_t> work, uint32_t steps) {
  run<static_cast<Ours>(row)>(
      grid, {grid.thread(), grid.threads(), input.data(), output.data(), work.data(), steps});
}
