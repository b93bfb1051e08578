// What a network's operations mean, and checking that it is consistent.
#pragma once

#include <reside/network.hpp>

#include "graph/program/step/protocol.hpp"

namespace reside::graph::step {

using Tensor = Network::Tensor;

enum class Kind { input, state, weight, number, view, concat, take, function, rows, product };

struct Meaning {
  Kind kind;
  int inputs = 0;            ///< -1 for any number.
  const char* formula = "";  ///< Of a function, with {0}, {1} and {2} for its inputs.
  unsigned cost = 1;         ///< In instructions, roughly.
  RowOp row_op = RowOp::none;
};

/// Throws Error for an operation that there isn't.
const Meaning& meaning_of(const Tensor& tensor);

/// Throws Error, naming the tensor.
void validate(const Network& network);

bool is_float(Scalar type);
std::size_t element_bytes(Scalar type);

/// What a program computes it in.
const char* type_name(Scalar type);

/// Elements as they are in a program's words. Throws Error for an integer that 32 bits can't hold.
void to_words(Scalar type, std::span<const std::byte> bytes, std::span<unsigned> words);
void from_words(Scalar type, std::span<const unsigned> words, std::span<std::byte> bytes);

/// A view's element i is its input's `offset + sum(i / inner % extent * stride)`.
struct Strides {
  struct Axis {
    std::int64_t inner, extent, stride;
  };

  explicit Strides(const Tensor& view);
  std::int64_t operator()(std::int64_t element) const;

  std::int64_t offset;
  std::vector<Axis> axes;  ///< As few as it takes.
};

/// Whether each element of the tensor depends on the same element of that input, and on no other.
bool is_pointwise(const Network& network, const Tensor& tensor, unsigned input);

}  // namespace reside::graph::step
