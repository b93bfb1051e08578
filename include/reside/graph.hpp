// Tensor operations with static shapes, which Reside fuses and schedules into one resident program.
// docs/reference/graph.md is the reference.
#pragma once

#include <functional>
#include <memory>
#include <reside/value.hpp>
#include <span>
#include <vector>

namespace reside::graph {

/// A matrix or a vector of f32, f16 or bf16 that stays where it is until a device needs it.
struct Weight {
  Scalar type = Scalar::f32;
  std::size_t rows = 1;
  std::size_t columns = 0;

  /// Fills `to` with whole rows from `first_row` on. Several threads may call it at once.
  std::function<void(std::size_t first_row, std::span<std::byte> to)> read;

  /// A vector, or with `rows`, a matrix in C order.
  static Weight of(std::vector<float> values, std::size_t rows = 1);
};

struct Operations;

/// A vector of floats for each token of a pass. Its operations add to its graph, and throw Error
/// for operands whose widths don't fit or that are of another graph.
class Tensor {
 public:
  std::size_t width() const;

 private:
  friend struct Operations;
  Tensor(std::shared_ptr<Operations> graph, unsigned id) : graph_(std::move(graph)), id_(id) {}

  std::shared_ptr<Operations> graph_;
  unsigned id_;
};

class Graph {
 public:
  Graph();

  enum class Index { token, position };

  /// The table's row for each token's id, or for its position in its sequence.
  Tensor gather(const Weight& table, Index index) const;

  /// The same vector for every token.
  Tensor constant(const Weight& vector) const;

 private:
  std::shared_ptr<Operations> operations_;
};

/// weight * x, with an element for each of the weight's rows.
Tensor product(const Weight& weight, const Tensor& x);

// Element by element.
Tensor operator+(const Tensor& a, const Tensor& b);
Tensor operator-(const Tensor& a, const Tensor& b);
Tensor operator*(const Tensor& a, const Tensor& b);
Tensor operator/(const Tensor& a, const Tensor& b);
Tensor operator+(const Tensor& a, float b);
Tensor operator*(const Tensor& a, float b);
Tensor exp(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor relu(const Tensor& x);
Tensor sigmoid(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor gelu(const Tensor& x);
Tensor gelu_tanh(const Tensor& x);

/// Each normalises every group of as many elements as `gain` has, such as each head.
Tensor rms_norm(const Tensor& x, const Weight& gain, float epsilon);
Tensor layer_norm(const Tensor& x, const Weight& gain, const Weight& bias, float epsilon);

Tensor softmax(const Tensor& x);

/// In each head of 2n elements, turns elements i and i + n by `position * frequencies[i]` radians.
Tensor rotary(const Tensor& x, std::vector<float> frequencies);

/// Causal attention over the sequence so far, whose keys and values it keeps as bf16. Several heads
/// of `query` share one of `key` and `value` if those are narrower.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 std::size_t head_width, float scale);

}  // namespace reside::graph
