// A graph as a list of operations, each after its inputs.
#pragma once

#include <reside/graph.hpp>
#include <string>

namespace reside::graph {

enum class Op {
  gather,
  constant,
  product,
  formula,
  rms_norm,
  layer_norm,
  softmax,
  rotary,
  attention
};

struct Operation {
  Op op;
  unsigned width;
  std::vector<unsigned> inputs{};
  Weight weight{};  ///< A table, a vector, a matrix, a gain or frequencies.
  Weight bias{};
  std::string formula{};  ///< With {0} and {1} for its inputs.
  float number = 0;       ///< An epsilon, or attention's scale.
  unsigned head_width = 0;
  Graph::Index index = Graph::Index::token;
};

struct Operations {
  static const std::shared_ptr<Operations>& of(const Tensor& tensor) { return tensor.graph_; }
  static unsigned id(const Tensor& tensor) { return tensor.id_; }

  /// `inputs` fills in the operation's.
  static Tensor add(const std::shared_ptr<Operations>& graph, Operation operation,
                    std::initializer_list<Tensor> inputs = {});

  std::vector<Operation> all;
};

unsigned bytes_of(Scalar type);

/// Rows of a weight, which is exact for each of its types.
std::vector<float> read_floats(const Weight& weight, std::size_t first_row = 0,
                               std::size_t rows = 1);

}  // namespace reside::graph
