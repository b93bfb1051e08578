// The stencil and the chain of matrix-vector products beside CUDA graphs, in time a step.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "chain/chain.hpp"
#include "common/timed.hpp"
#include "graph_peers.hpp"
#include "heat/plate.hpp"
#include "rows.hpp"

namespace bench {
namespace {

/// `run` is timed, after `reset`.
template <class Reset, class Run>
double median_seconds(const Reset& reset, const Run& run) {
  const auto sample = [&] {
    reset();
    return Figures{examples::timed(run).count(), 0};
  };
  return median_of_runs(sample).ours;
}

Figures stencil(const reside::Device& device, unsigned side) {
  const unsigned steps = side <= 1024 ? 1000 : 100;
  std::vector<float> cells(std::size_t{side} * side);
  std::mt19937 generator(std::random_device{}());
  std::ranges::generate(cells,
                        [&] { return std::uniform_real_distribution<float>(1, 2)(generator); });
  const std::vector<float> expected = heat::diffused(cells, side, steps);
  const GraphRun<float> graph = stencil_graph(cells, side, steps);
  if (graph.result != expected) throw WrongResult("the peer's result differs from the host's");
  heat::Plate plate(device, side, side);
  const double ours =
      median_seconds([&] { plate.cells().upload(cells); }, [&] { plate.diffuse(steps); });
  if (plate.cells().download() != expected) throw WrongResult("our result differs from the host's");
  return {ours * 1e6 / steps, graph.seconds * 1e6 / steps};
}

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

std::vector<Row> step_rows() {
  const std::string peer = "a kernel a step, in a graph with PDL";
  std::vector<Row> rows;
  for (const unsigned side : {256, 512, 1024, 1408, 2048, 4096})
    rows.push_back({fmt::format("stencil_{}", side), peer, "us", true,
                    [side](const reside::Device& device) { return stencil(device, side); }});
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
