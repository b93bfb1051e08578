// Tensor operations with static shapes, as plain data, for reside::Step.
// docs/reference/graph.md lists the operations.
#pragma once

#include <reside/value.hpp>
#include <string>
#include <vector>

namespace reside::graph {

struct Network {
  /// An operation and its result, whose elements are in C order.
  struct Tensor {
    std::string op;
    Scalar type = Scalar::f32;
    std::vector<std::size_t> shape{};
    std::vector<unsigned> inputs{};  ///< Earlier tensors.
    std::vector<std::int64_t> integers{};
    double number = 0;
    std::string name{};  ///< A weight's, or for any other, where it came from.
    std::vector<std::byte> bytes{};

    std::size_t size() const {
      std::size_t count = 1;
      for (const std::size_t extent : shape) count *= extent;
      return count;
    }
  };

  std::vector<Tensor> tensors;
  std::vector<unsigned> outputs;
};

}  // namespace reside::graph
