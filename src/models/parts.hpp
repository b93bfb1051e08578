// The parts that models are described with, named as transformers names its modules.
#pragma once

#include <reside/checkpoint.hpp>

#include "models/transposer.hpp"

namespace reside::models {

using graph::Tensor;

class Parts {
 public:
  explicit Parts(Tensors& tensors) : tensors_(tensors) {}

  Tensor embedding(const std::string& name, std::size_t rows, std::size_t width,
                   graph::Graph::Index index);
  Tensor linear(const std::string& name, const Tensor& x, std::size_t width, bool has_bias);

  /// GPT-2's linear layer, whose weight is stored transposed, for `outputs` of them side by side.
  std::vector<Tensor> conv1d(const std::string& name, const Tensor& x, std::size_t width,
                             std::size_t outputs = 1);

  /// Over each `group` of elements.
  Tensor rms_norm(const std::string& name, const Tensor& x, std::size_t group, float epsilon);
  Tensor layer_norm(const std::string& name, const Tensor& x, float epsilon);

  /// A buffer that old checkpoints hold, and that transformers doesn't read either.
  void skip(const std::string& name) { tensors_.skip(name); }

  /// Adds the head, which may be tied to the embedding of this name, and refuses unused tensors.
  Checkpoint finish(const Tensor& x, const std::string& embedding, ModelInfo info);

 private:
  /// Takes a tensor, and lists it among the checkpoint's weights.
  Elements take(const std::string& name, const Shape& shape, Spread spread);
  graph::Weight weight(const std::string& name, const Shape& shape, Spread spread);

  Tensors& tensors_;
  graph::Graph graph_;
  Transposer transposer_;
  std::map<std::string, graph::Weight> weights_;
};

}  // namespace reside::models
