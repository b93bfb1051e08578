#include <algorithm>

#include "peers.hpp"
#include "rows.hpp"

namespace bench {

namespace {

/// A shape for any GPU.
struct Layout {
  unsigned nodes_per_multiprocessor;  ///< 0 for one cluster of 8 nodes.
  unsigned node_threads;
  unsigned steps;
};

Run run_ours(const reside::Device& device, reside::Mesh& mesh, const Problem& problem) {
  const auto input = device.upload(problem.input);
  const auto output = device.allocate<std::uint32_t>(problem.expected.size());
  const auto work = device.allocate<std::uint32_t>(problem.input.size());
  const auto start = std::chrono::steady_clock::now();
  // Polling keeps the sleeps of a long wait out of the time.
  const reside::Ticket ticket = mesh.submit("measure", input, output, work, problem.shape.steps);
  while (!ticket.wait_for(reside::Seconds(20e-6))) {
  }
  return {reside::Seconds(std::chrono::steady_clock::now() - start).count(), output.download()};
}

double verified_microseconds(const Run& run, const Problem& problem, const char* side) {
  if (run.output != problem.expected)
    throw WrongResult(std::string(side) + " result differs from the host's");
  return run.seconds * 1e6 / problem.operations;
}

Row row(const char* name, Ours ours, Peer peer, Problem (*make)(Shape), Layout layout) {
  constexpr std::array kPeerNames{"grid.sync",
                                  "atomic tree barrier with backoff",
                                  "CUB BlockReduce and a broadcast",
                                  "CUB BlockScan",
                                  "atomicAdd and grid.sync",
                                  "atomicAdd and grid.sync",
                                  "atomicAdd and grid.sync",
                                  "grid.sync",
                                  "cuda::binary_semaphore",
                                  "cuda::binary_semaphore"};
  const auto measure = [=](const reside::Device& device) {
    const unsigned nodes = layout.nodes_per_multiprocessor == 0
                               ? 8
                               : layout.nodes_per_multiprocessor * device.info().multiprocessors;
    const Problem problem = make({nodes, layout.node_threads, layout.steps});
    reside::Program program = reside::Program::from_files("bench", program_files());
    program.manifest().nodes = nodes;
    program.manifest().warps = layout.node_threads / 32;
    // A barrier's cost depends on which slice of L2 holds its words, so each run has a new mesh.
    std::vector<reside::Mesh> meshes;
    return median_of_runs([&] {
      reside::Mesh& mesh =
          meshes.emplace_back(device.load(program, {{"row", static_cast<int>(ours)}}));
      return Figures{verified_microseconds(run_ours(device, mesh, problem), problem, "our"),
                     verified_microseconds(run_peer(peer, problem), problem, "the peer's")};
    });
  };
  return {name, kPeerNames.at(static_cast<std::size_t>(peer)), "us", true, measure};
}

}  // namespace

Figures median_of_runs(const std::function<Figures()>& sample) {
  constexpr int kRuns = 9;
  sample();
  std::vector<Figures> runs(kRuns);
  std::ranges::generate(runs, sample);
  const auto median = [&](double Figures::* side) {
    std::ranges::sort(runs, {}, side);
    return runs[kRuns / 2].*side;
  };
  return {median(&Figures::ours), median(&Figures::peer), median(&Figures::ours_p99),
          median(&Figures::peer_p99)};
}

std::vector<Row> synchronisation_rows() {
  constexpr Layout kFull{1, 256, 20'000};
  constexpr Layout kOneNodeAtATime{1, 256, 50'000};
  constexpr Layout kCrowded{16, 64, 5'000};
  constexpr Layout kContended{8, 64, 20};
  std::vector<Row> rows{
      row("barrier", Ours::barrier, Peer::grid_sync, exchange_problem, kFull),
      row("barrier_crowded", Ours::barrier, Peer::grid_sync, exchange_problem, kCrowded),
      row("barrier_vs_tree", Ours::barrier, Peer::tree_barrier, exchange_problem, kFull),
      row("node_sum", Ours::node_sum, Peer::cub_reduce, node_sum_problem, kOneNodeAtATime),
      row("node_scan", Ours::node_scan, Peer::cub_scan, scan_problem, kOneNodeAtATime),
      row("grid_sum_f32", Ours::grid_sum_f32, Peer::atomic_sum_f32, grid_sum_problem, kFull),
      row("grid_sum_f64", Ours::grid_sum_f64, Peer::atomic_sum_f64, grid_sum_problem, kFull),
      row("grid_sum_ordered", Ours::grid_sum_ordered, Peer::atomic_sum_ordered,
          publishing_sum_problem, kFull),
      row("neighbour_exchange", Ours::channel, Peer::grid_sync_neighbours, neighbour_problem,
          kFull),
      row("mutex", Ours::mutex, Peer::binary_semaphore, mutex_problem, kContended),
      row("mutex_handover", Ours::mutex_with_gaps, Peer::binary_semaphore_with_gaps, mutex_problem,
          kContended),
      row("barrier_cluster", Ours::barrier, Peer::grid_sync, exchange_problem, {0, 256, 20'000}),
      row("barrier_4_each", Ours::barrier, Peer::grid_sync, exchange_problem, {4, 256, 10'000}),
      row("barrier_8_each", Ours::barrier, Peer::grid_sync, exchange_problem, {8, 64, 10'000}),
      row("mutex_queue", Ours::queue_mutex, Peer::binary_semaphore, mutex_problem, kContended),
      row("mutex_spin", Ours::spin_mutex, Peer::binary_semaphore, mutex_problem, kContended),
      row("mutex_backoff", Ours::backoff_mutex, Peer::binary_semaphore, mutex_problem, kContended),
      row("mutex_ticket", Ours::ticket_mutex, Peer::binary_semaphore, mutex_problem, kContended),
  };
  for (const auto& [name, ours] : {std::pair{"barrier_flat", Ours::flat_barrier},
                                   {"barrier_sense", Ours::sense_barrier},
                                   {"barrier_atomic_tree", Ours::atomic_tree_barrier},
                                   {"barrier_flag_tree", Ours::flag_tree_barrier}}) {
    rows.push_back(row(name, ours, Peer::grid_sync, exchange_problem, kFull));
    rows.push_back(row((std::string(name) + "_crowded").c_str(), ours, Peer::grid_sync,
                       exchange_problem, kCrowded));
  }
  return rows;
}

}  // namespace bench
