// Where a model's description gets its tensors: from files, or from a seed.
#pragma once

#include <filesystem>
#include <reside/graph.hpp>

namespace reside::models {

using Shape = std::vector<std::size_t>;

/// A tensor's elements in C order. Several threads may read at once.
struct Elements {
  std::size_t bytes_each() const { return type == Scalar::f32 ? 4 : 2; }

  Scalar type = Scalar::f32;
  std::function<void(std::size_t first, std::span<std::byte> to)> read;
};

/// What random elements are like: uniform, with this mean and standard deviation.
struct Spread {
  float mean = 0;
  float deviation = 0;
};

class Tensors {
 public:
  virtual ~Tensors() = default;

  /// Throws Error if there is none of this name and shape.
  virtual Elements take(const std::string& name, const Shape& shape, Spread spread) = 0;

  /// Accepts a tensor of this name, if there is one, that has no part in the result.
  virtual void skip(const std::string& /*name*/) {}

  /// Accepts a tensor of this name, if there is one, that equals the one taken as `original`.
  virtual void skip_copy(const std::string& /*name*/, const std::string& /*original*/) {}

  /// Throws Error if any are left.
  virtual void finish() const {}
};

std::unique_ptr<Tensors> stored_tensors(const std::filesystem::path& folder);
std::unique_ptr<Tensors> random_tensors(Scalar type, std::uint64_t seed);

}  // namespace reside::models
