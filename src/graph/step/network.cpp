#include "graph/step/network.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <reside/device/small_floats.hpp>
#include <reside/type.hpp>
#include <utility>

#include "support/text.hpp"

namespace reside::graph::step {
namespace {

using detail::refuse;

constexpr std::size_t kMostElements = std::size_t{1} << 28;
constexpr std::size_t kMostTensors = 100'000;

const std::map<std::string, Meaning, std::less<>>& meanings() {
  constexpr auto kFunction = Kind::function;
  const auto math = [](const char* formula) { return Meaning{Kind::function, 1, formula, 40}; };
  const auto rows = [](RowOp op) { return Meaning{Kind::rows, 1, "", 1, op}; };
  static const std::map<std::string, Meaning, std::less<>> all{
      {"input", {Kind::input}},
      {"state", {Kind::state}},
      {"weight", {Kind::weight}},
      {"number", {Kind::number}},
      {"view", {Kind::view, 1}},
      {"concat", {Kind::concat, -1}},
      {"take", {Kind::take, 2}},
      {"product", {Kind::product, 2}},
      {"standardise", rows(RowOp::standardise)},
      {"rms", rows(RowOp::rms)},
      {"softmax", rows(RowOp::softmax)},
      {"masked_softmax", rows(RowOp::masked_softmax)},
      {"log_softmax", rows(RowOp::log_softmax)},
      {"sum", rows(RowOp::sum)},
      {"max", rows(RowOp::max)},
      {"min", rows(RowOp::min)},
      {"argmax", rows(RowOp::argmax)},
      {"argmin", rows(RowOp::argmin)},
      {"cast", {kFunction, 1, "{0}"}},
      {"round_to_bf16", {kFunction, 1, "reside::Bf16(float({0}))"}},
      {"round_to_f16", {kFunction, 1, "reside::Half(float({0}))"}},
      {"add", {kFunction, 2, "{0} + {1}"}},
      {"sub", {kFunction, 2, "{0} - {1}"}},
      {"mul", {kFunction, 2, "{0} * {1}"}},
      {"div", {kFunction, 2, "float({0}) / float({1})", 10}},
      {"quotient", {kFunction, 2, "truncated({0}) / in.divisor({1})", 40}},
      {"modulo", {kFunction, 2, "floor_modulo(truncated({0}), in.divisor({1}))", 40}},
      {"remainder", {kFunction, 2, "floor_modulo(float({0}), float({1}))", 40}},
      {"fmod", {kFunction, 2, "fmodf({0}, {1})", 40}},
      {"pow", {kFunction, 2, "powf({0}, {1})", 80}},
      {"atan2", {kFunction, 2, "atan2f({0}, {1})", 80}},
      {"maximum", {kFunction, 2, "greater({0}, {1})"}},
      {"minimum", {kFunction, 2, "lesser({0}, {1})"}},
      {"eq", {kFunction, 2, "{0} == {1}"}},
      {"ne", {kFunction, 2, "{0} != {1}"}},
      {"lt", {kFunction, 2, "{0} < {1}"}},
      {"le", {kFunction, 2, "{0} <= {1}"}},
      {"gt", {kFunction, 2, "{0} > {1}"}},
      {"ge", {kFunction, 2, "{0} >= {1}"}},
      {"and", {kFunction, 2, "truncated({0}) & truncated({1})"}},
      {"or", {kFunction, 2, "truncated({0}) | truncated({1})"}},
      {"xor", {kFunction, 2, "truncated({0}) ^ truncated({1})"}},
      {"where", {kFunction, 3, "{0} != 0 ? {1} : {2}"}},
      {"neg", {kFunction, 1, "-{0}"}},
      {"abs", {kFunction, 1, "{0} <= 0 ? 0 - {0} : {0}"}},
      {"relu", {kFunction, 1, "{0} < 0 ? 0 : {0}"}},
      {"floor", {kFunction, 1, "floorf({0})"}},
      {"ceil", {kFunction, 1, "ceilf({0})"}},
      {"trunc", {kFunction, 1, "truncf({0})"}},
      {"round", {kFunction, 1, "rintf({0})"}},
      {"sqrt", {kFunction, 1, "sqrtf({0})", 10}},
      {"rsqrt", {kFunction, 1, "1 / sqrtf({0})", 20}},
      {"exp", math("expf({0})")},
      {"expm1", math("expm1f({0})")},
      {"log", math("logf({0})")},
      {"log1p", math("log1pf({0})")},
      {"log2", math("log2f({0})")},
      {"log10", math("log10f({0})")},
      {"sin", math("sinf({0})")},
      {"cos", math("cosf({0})")},
      {"tan", math("tanf({0})")},
      {"asin", math("asinf({0})")},
      {"acos", math("acosf({0})")},
      {"atan", math("atanf({0})")},
      {"sinh", math("sinhf({0})")},
      {"cosh", math("coshf({0})")},
      {"tanh", math("quick_tanh({0})")},
      {"atanh", math("atanhf({0})")},
      {"erf", math("erff({0})")},
      {"sigmoid", math("sigmoid({0})")},
      {"silu", math("silu({0})")},
      {"gelu", math("gelu({0})")},
      {"gelu_tanh", math("gelu_tanh({0})")}};
  return all;
}

/// Calls `visit` with a value of the type that stores it.
template <class Visit>
auto with_type(Scalar type, Visit visit) {
  switch (type) {
    case Scalar::f32: return visit(float{});
    case Scalar::f16: return visit(Half{});
    case Scalar::bf16: return visit(Bf16{});
    case Scalar::boolean:
    case Scalar::u8: return visit(std::uint8_t{});
    case Scalar::i32: return visit(std::int32_t{});
    case Scalar::i64: return visit(std::int64_t{});
    default: refuse("its type is none of f32, f16, bf16, bool, u8, i32 and i64");
  }
}

void require(bool condition, const char* otherwise) {
  if (!condition) refuse("{}", otherwise);
}

void check_view(const Tensor& view, const Tensor& from) {
  require(view.integers.size() == view.shape.size() + 1,
          "it needs an offset, and a stride for each axis");
  constexpr auto kMost = static_cast<std::int64_t>(kMostElements);
  require(
      std::ranges::all_of(view.integers, [](std::int64_t n) { return n >= -kMost && n <= kMost; }),
      "a stride is too large");
  std::int64_t lowest = view.integers[0];
  std::int64_t highest = lowest;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const std::int64_t reach =
        view.integers[axis + 1] * static_cast<std::int64_t>(view.shape[axis] - 1);
    (reach < 0 ? lowest : highest) += reach;
  }
  require(lowest >= 0 && std::cmp_less(highest, from.size()), "it reaches outside its input");
}

void check_concat(const Network& network, const Tensor& tensor) {
  require(tensor.integers.size() == 1 &&
              static_cast<std::size_t>(tensor.integers[0]) < tensor.shape.size(),
          "it needs an axis");
  const std::size_t axis = tensor.integers[0];
  std::size_t total = 0;
  for (const unsigned input : tensor.inputs) {
    std::vector<std::size_t> shape = network.tensors[input].shape;
    require(shape.size() == tensor.shape.size(), "its inputs have other ranks");
    total += std::exchange(shape[axis], tensor.shape[axis]);
    require(shape == tensor.shape, "its inputs differ in another axis");
  }
  require(total == tensor.shape[axis], "its inputs don't add up to it");
}

void check_tensor(const Network& network, unsigned id) {
  const Tensor& tensor = network.tensors[id];
  const Meaning& meaning = meaning_of(tensor);
  std::size_t size = 1;
  for (const std::size_t extent : tensor.shape) {
    if (extent == 0 || extent > kMostElements / size)
      refuse("it must have from 1 to {} elements", kMostElements);
    size *= extent;
  }
  const bool has_bytes = meaning.kind == Kind::weight || meaning.kind == Kind::state;
  require(tensor.bytes.size() == (has_bytes ? size : 0) * element_bytes(tensor.type),
          "its bytes don't fit its shape");
  require(meaning.inputs < 0 || std::cmp_equal(tensor.inputs.size(), meaning.inputs),
          "it has the wrong number of inputs");
  require(std::ranges::all_of(tensor.inputs, [&](unsigned input) { return input < id; }),
          "an input doesn't come before it");
  const auto input = [&](unsigned i) -> const Tensor& { return network.tensors[tensor.inputs[i]]; };
  if (meaning.kind == Kind::view || meaning.kind == Kind::take)
    require(tensor.type == input(0).type, "its input has another type");
  switch (meaning.kind) {
    case Kind::state: {
      const std::size_t next =
          tensor.integers.size() == 1 ? tensor.integers[0] : network.tensors.size();
      require(next < network.tensors.size() && network.tensors[next].shape == tensor.shape &&
                  network.tensors[next].type == tensor.type,
              "its next value must have its shape and its type");
      break;
    }
    case Kind::number:
      require(is_float(tensor.type) || tensor.integers.size() == 1, "it needs an integer");
      break;
    case Kind::view: check_view(tensor, input(0)); break;
    case Kind::concat: check_concat(network, tensor); break;
    case Kind::take:
      require(!input(0).shape.empty() && !is_float(input(1).type) &&
                  size == input(0).size() / input(0).shape[0] * input(1).size(),
              "it needs a table and integers, and has a row for each");
      break;
    case Kind::function:
      for (unsigned i = 0; i < tensor.inputs.size(); ++i)
        require(input(i).size() == size || input(i).size() == 1, "an input has another size");
      break;
    case Kind::rows:
      require(!input(0).shape.empty() &&
                  input(0).size() == size * (reduces(meaning.row_op) ? input(0).shape.back() : 1),
              "its input has another size");
      require(reduces(meaning.row_op) ||
                  (is_float(input(0).type) && tensor.number >= 0 && tensor.number < 1e30),
              "it needs floats, and an epsilon of 0 or more");
      break;
    case Kind::product: {
      const auto& a = input(0).shape;
      const auto& b = input(1).shape;
      require(a.size() == 3 && b.size() == 3 && a[0] == b[0] && a[2] == b[2] &&
                  tensor.shape == std::vector{a[0], a[1], b[1]},
              "its shapes must be (b, m, k), (b, n, k) and (b, m, n)");
      require(is_float(input(0).type) && is_float(input(1).type), "it needs floats");
      break;
    }
    default: break;
  }
}

}  // namespace

const Meaning& meaning_of(const Tensor& tensor) {
  const auto found = meanings().find(tensor.op);
  require(found != meanings().end(), "there is no such operation");
  return found->second;
}

void validate(const Network& network) {
  if (network.tensors.size() > kMostTensors)
    refuse("a network may have {} operations, and this has {}", kMostTensors,
           network.tensors.size());
  for (unsigned id = 0; id < network.tensors.size(); ++id) {
    try {
      check_tensor(network, id);
    } catch (const Error& error) {
      refuse("tensor {} of the network, {} {}: {}", id, network.tensors[id].op,
             network.tensors[id].name, error.what());
    }
  }
  for (const unsigned output : network.outputs)
    require(output < network.tensors.size(), "an output is not among the network's tensors");
}

bool is_float(Scalar type) {
  return type == Scalar::f32 || type == Scalar::f16 || type == Scalar::bf16;
}

std::size_t element_bytes(Scalar type) {
  return with_type(type, [](auto element) { return sizeof(element); });
}

const char* type_name(Scalar type) {
  if (is_float(type)) return "float";
  return type == Scalar::boolean ? "bool"
         : type == Scalar::u8    ? "uint8_t"
         : type == Scalar::i32   ? "int"
                                 : "int64_t";
}

void to_words(Scalar type, std::span<const std::byte> bytes, std::span<unsigned> words) {
  with_type(type, [&]<class T>(T value) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::memcpy(&value, &bytes[i * sizeof(T)], sizeof(T));
      if constexpr (std::is_integral_v<T>) {
        if (!std::in_range<std::int32_t>(value))
          refuse("a step's integers must fit in 32 bits, and {} doesn't", value);
        words[i] = static_cast<unsigned>(value);
      } else {
        words[i] = std::bit_cast<unsigned>(static_cast<float>(value));
      }
    }
  });
}

void from_words(Scalar type, std::span<const unsigned> words, std::span<std::byte> bytes) {
  with_type(type, [&]<class T>(T value) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      value = static_cast<T>(
          std::bit_cast<std::conditional_t<std::is_integral_v<T>, int, float>>(words[i]));
      std::memcpy(&bytes[i * sizeof(T)], &value, sizeof(T));
    }
  });
}

Strides::Strides(const Tensor& view) : offset(view.integers[0]) {
  std::int64_t inner = 1;
  for (std::size_t axis = view.shape.size(); axis-- > 0;) {
    const auto extent = static_cast<std::int64_t>(view.shape[axis]);
    const std::int64_t stride = view.integers[axis + 1];
    if (extent == 1) continue;
    if (!axes.empty() && axes.back().stride * axes.back().extent == stride) {
      axes.back().extent *= extent;
    } else {
      axes.push_back({inner, extent, stride});
    }
    inner *= extent;
  }
}

std::int64_t Strides::operator()(std::int64_t element) const {
  std::int64_t at = offset;
  for (const Axis& axis : axes) at += element / axis.inner % axis.extent * axis.stride;
  return at;
}

bool is_pointwise(const Network& network, const Tensor& tensor, unsigned input) {
  const Kind kind = meaning_of(tensor).kind;
  if (network.tensors[input].size() != tensor.size()) return false;
  if (kind != Kind::view) return kind == Kind::function;
  const Strides strides(tensor);
  return strides.axes.empty() || (strides.axes.size() == 1 && strides.axes[0].stride == 1);
}

}  // namespace reside::graph::step
