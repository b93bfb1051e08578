// Heat diffusion, by hand and through the library, in time a step.
#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "graph_peers.hpp"
#include "heat/plate.hpp"
#include "rows.hpp"
#include "stencil_loop_peer.hpp"

namespace bench {
namespace {

/// A random plate. Each member times one side in microseconds a step, and verifies it.
class Diffusion {
 public:
  explicit Diffusion(unsigned side)
      : side_(side), steps_(side <= 1024 ? 1000 : 100), cells_(std::size_t{side} * side) {
    std::mt19937 generator(std::random_device{}());
    std::ranges::generate(cells_,
                          [&] { return std::uniform_real_distribution<float>(1, 2)(generator); });
    expected_ = heat::diffused(cells_, side, steps_);
  }

  double by_hand(const reside::Device& device) const {
    heat::Plate plate(device, side_, side_);
    const double seconds =
        median_seconds([&] { plate.cells().upload(cells_); }, [&] { plate.diffuse(steps_); });
    return verified(seconds, plate.cells().download(), "our");
  }

  double by_library(const reside::Device& device) const {
    reside::Mesh mesh = device.load(reside::Program::from_files(
        "stencil", {{"stencil.cpp", program_files().at("stencil.cpp")}}));
    auto plate = device.allocate<float>({side_, side_});
    const double seconds = median_seconds([&] { plate.upload(cells_); },
                                          [&] { mesh.submit("diffuse", plate, steps_).wait(); });
    return verified(seconds, plate.download(), "our");
  }

  double by_graph() const {
    const GraphRun<float> graph = stencil_graph(cells_, side_, steps_);
    return verified(graph.seconds, graph.result, "the peer's");
  }

  double by_openmp() const {
#ifndef RESIDE_HAVE_OPENMP
    throw reside::Error("its peer needs a compiler with OpenMP");
#endif
    std::vector<float> plate(std::size_t{side_ + 2} * (side_ + 2));
    std::vector<float> spare = plate;
    const auto cell = [&](std::size_t i) -> float& {
      return plate[(i / side_ + 1) * (side_ + 2) + i % side_ + 1];
    };
    const double seconds = median_seconds(
        [&] {
          for (std::size_t i = 0; i < cells_.size(); ++i) cell(i) = cells_[i];
        },
        [&] {
          diffuse_with_openmp(plate, spare, static_cast<int>(side_), static_cast<int>(steps_));
        });
    std::vector<float> found(cells_.size());
    for (std::size_t i = 0; i < found.size(); ++i) found[i] = cell(i);
    return verified(seconds, found, "the peer's");
  }

 private:
  double verified(double seconds, const std::vector<float>& found, const char* whose) const {
    if (found != expected_)
      throw WrongResult(fmt::format("{} result differs from the host's", whose));
    return seconds * 1e6 / steps_;
  }

  unsigned side_;
  unsigned steps_;
  std::vector<float> cells_;
  std::vector<float> expected_;
};

}  // namespace

std::vector<Row> stencil_rows() {
  std::vector<Row> rows;
  const auto beside_graph = [&](std::string name, unsigned side, auto ours) {
    rows.push_back({std::move(name), "a kernel a step, in a graph with PDL", "us", true,
                    [=](const reside::Device& device) {
                      const Diffusion plate(side);
                      const double peer = plate.by_graph();
                      return Figures{(plate.*ours)(device), peer};
                    }});
  };
  for (const unsigned side : {256, 512, 1024, 1408, 2048, 4096})
    beside_graph(fmt::format("stencil_{}", side), side, &Diffusion::by_hand);
  for (const unsigned side : {256, 1024, 4096})
    beside_graph(fmt::format("stencil_{}_library", side), side, &Diffusion::by_library);
  rows.push_back({"cpu_stencil_1024", "the plain loop, with OpenMP and -O3 -march=native", "us",
                  false, [](const reside::Device& /*best*/) {
                    const Diffusion plate(1024);
                    const double ours = plate.by_library(reside::Device::open("cpu"));
                    return Figures{ours, plate.by_openmp()};
                  }});
  return rows;
}

}  // namespace bench
