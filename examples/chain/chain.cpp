#include "chain.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <reside/device/channel_words.hpp>

#include "../common/divide_up.hpp"
#include "../common/refuse.hpp"

namespace chain {

/// program.toml and program.cpp. The build generates this.
const reside::Program::Files& program_files();

reside::Mesh load(const reside::Device& device, unsigned size, std::optional<unsigned> nodes) {
  using examples::divide_up;
  if (size == 0 || size % 8 != 0 || size > kLargestSize)
    examples::refuse("the size must be a multiple of 8 from 8 to {}, not {}", kLargestSize, size);
  constexpr std::size_t kMostWorkers = 10;
  constexpr unsigned kMostSlots = 6;
  constexpr unsigned kLeastOwnQuads = 3;  // Fewer nodes meet sooner, and still fill the bus.
  const unsigned row_quads = size / 4;
  const unsigned quads = divide_up(row_quads, 32 * kMostWorkers);
  const unsigned own_quads =
      std::max(divide_up(row_quads, std::max(nodes.value_or(device.info().multiprocessors), 1U)),
               std::min(kLeastOwnQuads, row_quads));
  const std::size_t other_bytes = 16 * own_quads + 4096;
  const std::size_t room =
      device.info().shared_bytes - std::min(other_bytes, device.info().shared_bytes);
  const auto slot_bytes = [&](unsigned rows) { return std::size_t{2} * rows * size + 512; };

  // The highest tile that divides a node's rows, fits its registers, and leaves room for a second.
  unsigned rows = 20;
  while (rows > 4 &&
         (4 * own_quads % rows != 0 || rows * quads > 40 || 2 * slot_bytes(rows) > room))
    rows -= 4;
  const auto slots =
      static_cast<unsigned>(std::clamp<std::size_t>(room / slot_bytes(rows), 1, kMostSlots));

  reside::Program program = reside::Program::from_files("chain", program_files());
  reside::Manifest& manifest = program.manifest();
  const unsigned owners = divide_up(row_quads, own_quads);
  manifest.nodes = owners;
  manifest.warps = divide_up(row_quads, std::size_t{32} * quads) + 2;
  manifest.shared_bytes = slots * slot_bytes(rows) + other_bytes;
  manifest.scratch_bytes = 8 * reside::channel_words<reside::Bf16[4]>(owners, own_quads);
  return device.load(program,
                     {{"size", size},
                      {"quads", quads},
                      {"rows", rows},
                      {"tiles", 4 * own_quads / rows},
                      {"slots", slots}},
                     std::chrono::hours(24));
}

Model::Model(unsigned size, unsigned layers, unsigned seed)
    : weights(std::size_t{layers} * size * size), x(size) {
  std::minstd_rand generator(seed);
  const auto draw = [&] { return static_cast<float>(generator()) * 0x1p-30F - 1; };
  const float scale = 1 / std::sqrt(static_cast<float>(size));
  std::ranges::generate(x, draw);
  std::ranges::generate(weights, [&] { return reside::Bf16(scale * draw()); });
}

std::vector<float> Model::after(unsigned steps) const {
  const std::size_t size = x.size();
  std::vector<float> now = x;
  std::vector<double> input(size);
  for (std::size_t step = 0; step < steps; ++step) {
    double squares = 0;
    for (std::size_t i = 0; i < size; ++i) {
      input[i] = reside::Bf16(now[i]);
      squares += input[i] * input[i];
    }
    const double rms = std::sqrt(squares / static_cast<double>(size) + 1e-6);
    const reside::Bf16* weight = &weights[step * size * size % weights.size()];
    for (float& element : now) {
      double sum = 0;
      for (const double factor : input) sum += *weight++ * factor;
      element += static_cast<float>(sum / rms);
    }
  }
  return now;
}

double relative_error(const std::vector<float>& found, const std::vector<float>& expected) {
  double misfit = 0;
  double norm = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    misfit = std::hypot(misfit, found.at(i) - expected[i]);
    norm = std::hypot(norm, expected[i]);
  }
  return misfit / norm;
}

}  // namespace chain
