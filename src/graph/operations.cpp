#include "graph/operations.hpp"

#include <cmath>
#include <cstring>
#include <reside/device/small_floats.hpp>

#include "graph/program/attention_shape.hpp"
#include "support/text.hpp"

namespace reside::graph {
namespace {

using detail::refuse;

constexpr std::size_t kMostWidth = std::size_t{1} << 22;

const Weight& checked(const Weight& weight, const char* what, bool is_vector = false) {
  if (weight.type != Scalar::f32 && weight.type != Scalar::f16 && weight.type != Scalar::bf16)
    refuse("{} must be of f32, f16 or bf16", what);
  if (!weight.read) refuse("{} has no function that reads it", what);
  if (std::min(weight.rows, weight.columns) == 0 ||
      std::max(weight.rows, weight.columns) > kMostWidth)
    refuse("{} has {} rows and {} columns, and each must be from 1 to {}", what, weight.rows,
           weight.columns, kMostWidth);
  if (is_vector && weight.rows != 1) refuse("{} must be one row, not {}", what, weight.rows);
  return weight;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass their own
                  // parameter.
}

unsigned width_of(const Tensor& x) { return static_cast<unsigned>(x.width()); }

float finite(float number, const char* what) {
  if (!std::isfinite(number)) refuse("{} must be finite, not {}", what, number);
  return number;
}

Tensor unary(const Tensor& x, const std::string& formula) {
  return Operations::add(Operations::of(x),
                         {.op = Op::formula, .width = width_of(x), .formula = formula}, {x});
}

Tensor binary(const Tensor& a, char sign, const Tensor& b) {
  if (a.width() != b.width())
    refuse("the operands of {} have {} and {} elements", sign, a.width(), b.width());
  return Operations::add(
      Operations::of(a),
      {.op = Op::formula, .width = width_of(a), .formula = fmt::format("{{0}} {} {{1}}", sign)},
      {a, b});
}

Tensor with_number(const Tensor& a, char sign, float b) {
  return unary(a, fmt::format("{{0}} {} {:#}F", sign, finite(b, "a formula's number")));
}

Tensor norm(Op op, const Tensor& x, const Weight& gain, const Weight& bias, float epsilon) {
  if (x.width() % checked(gain, "a norm's gain", true).columns != 0)
    refuse("a norm's gain has {} elements, which must divide its input's {}", gain.columns,
           x.width());
  if (finite(epsilon, "a norm's epsilon") < 0) refuse("a norm's epsilon must not be negative");
  return Operations::add(
      Operations::of(x),
      {.op = op, .width = width_of(x), .weight = gain, .bias = bias, .number = epsilon}, {x});
}

template <class T>
void widen_into(std::span<const std::byte> bytes, std::span<float> to) {
  for (std::size_t i = 0; i < to.size(); ++i) {
    T value;
    std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
    to[i] = value;
  }
}

}  // namespace

unsigned bytes_of(Scalar type) { return type == Scalar::f32 ? 4 : 2; }

std::vector<float> read_floats(const Weight& weight, std::size_t first_row, std::size_t rows) {
  std::vector<float> values(rows * weight.columns);
  std::vector<std::byte> bytes(values.size() * bytes_of(weight.type));
  weight.read(first_row, bytes);
  if (weight.type == Scalar::f32) widen_into<float>(bytes, values);
  if (weight.type == Scalar::f16) widen_into<Half>(bytes, values);
  if (weight.type == Scalar::bf16) widen_into<Bf16>(bytes, values);
  return values;
}

Weight Weight::of(std::vector<float> values, std::size_t rows) {
  if (rows == 0 || values.size() % rows != 0)
    refuse("{} values don't make {} rows", values.size(), rows);
  const std::size_t columns = values.size() / rows;
  const auto kept = std::make_shared<const std::vector<float>>(std::move(values));
  return {Scalar::f32, rows, columns,
          [kept, columns](std::size_t first_row, std::span<std::byte> to) {
            std::memcpy(to.data(), &(*kept)[first_row * columns], to.size());
          }};
}

Tensor Operations::add(const std::shared_ptr<Operations>& graph, Operation operation,
                       std::initializer_list<Tensor> inputs) {
  for (const Tensor& input : inputs) {
    if (input.graph_ != graph) refuse("an operation's tensors must be of one graph");
    operation.inputs.push_back(input.id_);
  }
  graph->all.push_back(std::move(operation));
  return {graph, static_cast<unsigned>(graph->all.size() - 1)};
}

std::size_t Tensor::width() const { return graph_->all[id_].width; }

Graph::Graph() : operations_(std::make_shared<Operations>()) {}

Tensor Graph::gather(const Weight& table, Index index) const {
  const auto width = static_cast<unsigned>(checked(table, "a table").columns);
  return Operations::add(operations_,
                         {.op = Op::gather, .width = width, .weight = table, .index = index});
}

Tensor Graph::constant(const Weight& vector) const {
  const auto width = static_cast<unsigned>(checked(vector, "a constant", true).columns);
  return Operations::add(operations_, {.op = Op::constant, .width = width, .weight = vector});
}

Tensor product(const Weight& weight, const Tensor& x) {
  if (checked(weight, "a product's weight").columns != x.width())
    refuse("a product's weight has {} columns, and its input {} elements", weight.columns,
           x.width());
  return Operations::add(
      Operations::of(x),
      {.op = Op::product, .width = static_cast<unsigned>(weight.rows), .weight = weight}, {x});
}

Tensor operator+(const Tensor& a, const Tensor& b) { return binary(a, '+', b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return binary(a, '-', b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return binary(a, '*', b); }
Tensor operator/(const Tensor& a, const Tensor& b) { return binary(a, '/', b); }
Tensor operator+(const Tensor& a, float b) { return with_number(a, '+', b); }
Tensor operator*(const Tensor& a, float b) { return with_number(a, '*', b); }
Tensor exp(const Tensor& x) { return unary(x, "expf({0})"); }
Tensor tanh(const Tensor& x) { return unary(x, "quick_tanh({0})"); }
Tensor erf(const Tensor& x) { return unary(x, "erff({0})"); }
Tensor relu(const Tensor& x) { return unary(x, "relu({0})"); }
Tensor sigmoid(const Tensor& x) { return unary(x, "sigmoid({0})"); }
Tensor silu(const Tensor& x) { return unary(x, "silu({0})"); }
Tensor gelu(const Tensor& x) { return unary(x, "gelu({0})"); }
Tensor gelu_tanh(const Tensor& x) { return unary(x, "gelu_tanh({0})"); }

Tensor rms_norm(const Tensor& x, const Weight& gain, float epsilon) {
  return norm(Op::rms_norm, x, gain, {}, epsilon);
}

Tensor layer_norm(const Tensor& x, const Weight& gain, const Weight& bias, float epsilon) {
  if (checked(bias, "a norm's bias", true).columns != gain.columns)
    refuse("a norm's gain has {} elements, and its bias {}", gain.columns, bias.columns);
  return norm(Op::layer_norm, x, gain, bias, epsilon);
}

Tensor softmax(const Tensor& x) {
  return Operations::add(Operations::of(x), {.op = Op::softmax, .width = width_of(x)}, {x});
}

Tensor rotary(const Tensor& x, std::vector<float> frequencies) {
  const auto head_width = static_cast<unsigned>(2 * frequencies.size());
  if (head_width == 0 || x.width() % head_width != 0)
    refuse("{} frequencies don't make whole heads of {} elements", frequencies.size(), x.width());
  return Operations::add(Operations::of(x),
                         {.op = Op::rotary,
                          .width = width_of(x),
                          .weight = Weight::of(std::move(frequencies)),
                          .head_width = head_width},
                         {x});
}

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 std::size_t head_width, float scale) {
  if (head_width == 0 || key.width() != value.width() || key.width() % head_width != 0 ||
      query.width() % key.width() != 0) {
    refuse(
        "attention has a query of {} elements, a key of {} and a value of {}, which don't make "
        "heads of {}",
        query.width(), key.width(), value.width(), head_width);
  }
  const auto each = static_cast<unsigned>(head_width);
  if (!is_supported({width_of(query) / each, width_of(key) / each, each, false, false, 1, 0}))
    refuse("attention's heads have {} elements, and must have an even number up to 256",
           head_width);
  return Operations::add(Operations::of(query),
                         {.op = Op::attention,
                          .width = width_of(query),
                          .number = finite(scale, "attention's scale"),
                          .head_width = each},
                         {query, key, value});
}

}  // namespace reside::graph
