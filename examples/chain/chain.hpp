// The host's side of the chain of matrix-vector products.
#pragma once

#include <reside/reside.hpp>

namespace chain {

constexpr unsigned kLargestSize = 8192;

/// A mesh whose task `run(weights, x, steps)` takes size x size matrices. It has at most `nodes`,
/// by default one for each multiprocessor, and their number never changes the result. Throws
/// reside::Error unless the size is a multiple of 8 up to kLargestSize.
reside::Mesh load(const reside::Device& device, unsigned size, std::optional<unsigned> nodes = {});

struct Model {
  /// Draws the weights and x.
  Model(unsigned size, unsigned layers, unsigned seed);

  /// The task's steps as a plain loop, with sums in float64.
  std::vector<float> after(unsigned steps) const;

  std::vector<reside::Bf16> weights;
  std::vector<float> x;
};

/// ||found - expected|| / ||expected||.
double relative_error(const std::vector<float>& found, const std::vector<float>& expected);

}  // namespace chain
