// The chain of matrix-vector products beside a CUDA graph, in time a step.
#include <fmt/format.h>

#include <random>

#include "chain/chain.hpp"
#include "graph_peers.hpp"
#include "rows.hpp"

namespace bench {
namespace {

Figures gemv_chain(const reside::Device& device, unsigned size) {
  constexpr std::size_t kWeights = std::size_t{256} << 20;  // Ten times what L2 holds.
  // Sums in another order change a few roundings to bf16. One wrong step would be over 3%.
  constexpr double kTolerance = 5e-3;
  const unsigned layers = kWeights / size / size;
  const unsigned steps = size <= 1056 ? 1000 : size <= 2560 ? 400 : 50;
  const chain::Model model(size, layers, std::random_device{}());
  const std::vector<float> expected = model.after(steps);
  const auto verify = [&](const std::vector<float>& found, const char* side) {
    const double error = chain::relative_error(found, expected);
    if (!(error <= kTolerance))
      throw WrongResult(fmt::format("{} result differs from the host's by {:.1e}", side, error));
  };
  const GraphRun<float> graph = chain_graph(model.weights.data(), layers, model.x, steps);
  verify(graph.result, "the peer's");
  reside::Mesh mesh = chain::load(device, size);
  const auto weights = device.upload(model.weights);
  auto x = device.upload(model.x);
  const double ours = median_seconds([&] { x.upload(model.x); },
                                     [&] { mesh.submit("run", weights, x, steps).wait(); });
  verify(x.download(), "our");
  return {ours * 1e6 / steps, graph.seconds * 1e6 / steps};
}

}  // namespace

std::vector<Row> chain_rows() {
  const std::string peer = "a kernel a step, in a graph with PDL";
  std::vector<Row> rows;
  for (const unsigned size : {512, 1056, 2560, 4096, 8192}) {
    const double bytes = 2.0 * size * size;
    rows.push_back({bytes < 1e6 ? fmt::format("gemv_chain_{:.0f}kb", bytes / 1e3)
                                : fmt::format("gemv_chain_{:.0f}mb", bytes / 1e6),
                    peer, "us", true,
                    [size](const reside::Device& device) { return gemv_chain(device, size); }});
  }
  return rows;
}

}  // namespace bench
