#include "models/parts.hpp"

#include <cmath>

namespace reside::models {
namespace {

constexpr Spread kGain{1, 0.1F};
constexpr Spread kBias{0, 0.1F};

/// A product with such weights keeps its input's variance.
Spread summing(std::size_t terms) { return {0, 1 / std::sqrt(static_cast<float>(terms))}; }

graph::Weight rows_of(const Elements& elements, std::size_t first, std::size_t rows,
                      std::size_t columns) {
  return {.type = elements.type,
          .rows = rows,
          .columns = columns,
          .read = [read = elements.read, first, columns](std::size_t row, auto to) {
            read(first + row * columns, to);
          }};
}

}  // namespace

Elements Parts::take(const std::string& name, const Shape& shape, Spread spread) {
  Elements elements = tensors_.take(name, shape, spread);
  weights_[name] = rows_of(elements, 0, shape.size() == 2 ? shape.front() : 1, shape.back());
  return elements;
}

graph::Weight Parts::weight(const std::string& name, const Shape& shape, Spread spread) {
  take(name, shape, spread);
  return weights_.at(name);
}

Tensor Parts::embedding(const std::string& name, std::size_t rows, std::size_t width,
                        graph::Graph::Index index) {
  return graph_.gather(weight(name + ".weight", {rows, width}, summing(width)), index);
}

Tensor Parts::linear(const std::string& name, const Tensor& x, std::size_t width, bool has_bias) {
  const Tensor y = product(weight(name + ".weight", {width, x.width()}, summing(x.width())), x);
  return has_bias ? y + graph_.constant(weight(name + ".bias", {width}, kBias)) : y;
}

std::vector<Tensor> Parts::conv1d(const std::string& name, const Tensor& x, std::size_t width,
                                  std::size_t outputs) {
  const std::size_t all = outputs * width;
  const Elements stored = take(name + ".weight", {x.width(), all}, summing(x.width()));
  const Elements bias = take(name + ".bias", {all}, kBias);
  std::vector<Tensor> results;
  for (const graph::Weight& part : transposer_.split(stored, x.width(), all, outputs)) {
    const Tensor y = product(part, x);
    results.push_back(y + graph_.constant(rows_of(bias, results.size() * width, 1, width)));
  }
  return results;
}

Tensor Parts::rms_norm(const std::string& name, const Tensor& x, std::size_t group, float epsilon) {
  return graph::rms_norm(x, weight(name + ".weight", {group}, kGain), epsilon);
}

Tensor Parts::layer_norm(const std::string& name, const Tensor& x, float epsilon) {
  const graph::Weight gain = weight(name + ".weight", {x.width()}, kGain);
  return graph::layer_norm(x, gain, weight(name + ".bias", {x.width()}, kBias), epsilon);
}

Checkpoint Parts::finish(const Tensor& x, const std::string& embedding, ModelInfo info) {
  if (info.tied) tensors_.skip_copy("lm_head.weight", embedding + ".weight");
  Tensor logits = info.tied ? product(weights_.at(embedding + ".weight"), x)
                            : linear("lm_head", x, info.vocabulary, false);
  tensors_.finish();
  return {std::move(info), std::move(weights_), std::move(logits)};
}

}  // namespace reside::models
