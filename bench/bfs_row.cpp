// The breadth-first search of examples/bfs beside a CUDA graph, from a corner of a square grid.
#include <reside/embedded/bfs.hpp>

#include "bfs/graph.hpp"
#include "common/timed.hpp"
#include "graph_peers.hpp"
#include "rows.hpp"

namespace bench {
namespace {

Figures search_grid(const reside::Device& device) {
  const bfs::Graph graph = bfs::square_grid(1024, 0, std::random_device{}());
  const std::vector<unsigned> expected = graph.distances_from(0);
  const GraphRun<unsigned> peer = bfs_graph(graph.starts, graph.targets, 0);
  if (peer.result != expected) throw WrongResult("the peer's result differs from the host's");

  reside::Program program = reside::embedded::bfs();
  program.manifest().scratch_bytes = graph.scratch_bytes();
  reside::Mesh mesh = device.load(program);
  const auto starts = device.upload(graph.starts);
  const auto targets = device.upload(graph.targets);
  auto distances = device.allocate<unsigned>(graph.vertices());
  const std::vector<unsigned> zeros(graph.vertices());
  return median_of_runs([&] {
    distances.upload(zeros);
    const reside::Seconds ours =
        examples::timed([&] { mesh.submit("search", starts, targets, 0, distances).wait(); });
    if (distances.download() != expected) throw WrongResult("our result differs from the host's");
    return Figures{ours.count() * 1e3, peer.seconds * 1e3};
  });
}

}  // namespace

Row bfs_row() {
  return {"bfs_grid", "a kernel a level, with PDL, in a graph's conditional loop", "ms", true,
          search_grid};
}

}  // namespace bench
