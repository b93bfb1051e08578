// What it costs at worst that every loop can be stopped.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "common/timed.hpp"
#include "graph_peers.hpp"
#include "rows.hpp"

#define BENCH_LOOP_DEVICE inline
#include "program/tight_loop.hpp"

namespace bench {
namespace {

Figures measure_tight_loop(const reside::Device& device) {
  constexpr unsigned kLimit = 20'000;
  reside::Program::Files files = program_files();
  files["program.toml"] =
      fmt::format("source = 'tight_loop.cpp'\nwarps = {}", kTightLoopThreads / 32);
  reside::Mesh mesh = device.load(reside::Program::from_files("tight_loop", files));
  std::vector<float> points(std::size_t{2} * mesh.nodes() * kTightLoopThreads);
  std::mt19937 generator(std::random_device{}());
  for (float& part : points) part = std::uniform_real_distribution<float>(-0.5, 0.5)(generator);
  const auto verify = [&](const std::vector<unsigned>& steps, const std::string& side) {
    for (std::size_t i = 0; i < steps.size(); i += 97) {
      if (steps[i] != steps_in_disc(points[2 * i], points[2 * i + 1], kLimit))
        throw WrongResult(side + " count of steps differs from the host's");
    }
  };

  const auto on_device = device.upload(points);
  const auto steps = device.allocate<unsigned>(points.size() / 2);
  const auto run = [&] { mesh.submit("count", on_device, kLimit, steps).wait(); };
  const double ours = median_of_runs([&] { return Figures{examples::timed(run).count(), 0}; }).ours;
  verify(steps.download(), "our");
  mesh.park();
  const GraphRun<unsigned> peer = tight_loop_graph(points, kLimit);
  verify(peer.result, "the peer's");
  return {ours * 1e3, peer.seconds * 1e3};
}

}  // namespace

Row tight_loop_row() {
  return {"tight_loop", "the same loop in a plain kernel", "ms", true, measure_tight_loop};
}

}  // namespace bench
