#include "check/snapshot.hpp"

#include <fmt/ranges.h>

#include <cstring>

#include "runtime/internals.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

using Difference = Finding::Difference;

constexpr Type kWord = type_of<std::uint32_t>();

std::size_t first_mismatch(const std::string& a, const std::string& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

Difference difference_at(std::string place, Type type, std::size_t offset,
                         const std::string& expected, const std::string& actual) {
  Difference difference{std::move(place), type};
  const std::size_t bytes = std::min<std::size_t>(type.bytes, expected.size() - offset);
  std::memcpy(&difference.expected_bits, &expected[offset], bytes);
  std::memcpy(&difference.actual_bits, &actual[offset], bytes);
  return difference;
}

/// Such as "7", or "(2, 1)" for several axes.
std::string indices_of(std::size_t element, const std::vector<std::size_t>& shape) {
  if (shape.size() <= 1) return std::to_string(element);
  std::vector<std::size_t> indices(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis])
    indices[axis] = element % shape[axis];
  return fmt::format("({})", fmt::join(indices, ", "));
}

/// Copying a struct may or may not copy its padding, so that is not compared.
void clear_padding(const Field& whole, std::span<char> bytes) {
  if (whole.fields.empty()) return;
  std::size_t end = 0;
  for (std::size_t item = 0; item < std::max<std::size_t>(whole.items, 1); ++item) {
    for (const Field& field : whole.fields) {
      const std::size_t begin = item * field.bytes + field.offset;
      std::ranges::fill(bytes.subspan(end, begin - end), 0);
      clear_padding(field, bytes.subspan(begin, field.bytes));
      end = begin + field.bytes;
    }
  }
  std::ranges::fill(bytes.subspan(end), 0);
}

Difference buffer_difference(const Snapshot::Argument& expected, const std::string& actual) {
  const std::size_t at = first_mismatch(expected.bytes, actual);
  const std::size_t index = at / expected.element.bytes;
  const std::size_t start = index * expected.element.bytes;
  const std::string place = fmt::format("element {} of argument {}",
                                        indices_of(index, expected.shape), expected.position + 1);
  if (expected.element.scalar != Scalar::other)
    return difference_at(place, expected.element, start, expected.bytes, actual);
  const std::size_t word = (at - start) / kWord.bytes * kWord.bytes;
  return difference_at(fmt::format("byte {} of {}", word, place), kWord, start + word,
                       expected.bytes, actual);
}

Difference view_difference(const std::string& expected, const std::string& actual,
                           const Manifest& manifest) {
  const std::size_t at = first_mismatch(expected, actual);
  const auto place = [](std::size_t offset) {
    return fmt::format("the view at offset {0} ({0:#x})", offset);
  };
  for (const Manifest::Field& field : manifest.fields) {
    if (at - field.offset >= field.type.bytes) continue;
    return difference_at(fmt::format("the field \"{}\", in {}", field.name, place(field.offset)),
                         field.type, field.offset, expected, actual);
  }
  const std::size_t word = at / kWord.bytes * kWord.bytes;
  return difference_at(place(word), kWord, word, expected, actual);
}

}  // namespace

Snapshot::Snapshot(const Mesh& mesh, const Interface::Task* call, const Value& value,
                   std::span<const reside::Argument> arguments, const Snapshot* previous)
    : counters(Internals::counters(mesh)) {
  if (call != nullptr) {
    task = call->name;
    result_type = call->result;
    result = value.to_bits(result_type.scalar).value_or(0);
  }
  const std::span<const std::byte> bytes = mesh.view().bytes();
  const std::string_view now(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (previous != nullptr && *previous->view == now) {
    view = previous->view;
  } else {
    view = std::make_shared<std::string>(now);
    new_bytes = now.size();
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const RawBuffer* buffer = arguments[i].buffer();
    if (buffer == nullptr) continue;
    std::string content(buffer->size() * buffer->element().bytes, '\0');
    buffer->read_bytes(std::as_writable_bytes(std::span(content)));
    if (const StructLayout* layout = call->parameters[i].layout) {
      for (std::size_t at = 0; at < content.size(); at += layout->bytes)
        clear_padding(*layout, std::span(content).subspan(at, layout->bytes));
    }
    new_bytes += content.size();
    std::vector<std::size_t> shape;
    for (const Axis& axis : buffer->axes()) shape.push_back(axis.extent);
    buffers.push_back({i, buffer->element(), std::move(shape), std::move(content)});
  }
}

bool same_call(const Snapshot& a, const Snapshot& b) {
  const auto size = [](const Snapshot::Argument& buffer) {
    return std::pair(buffer.bytes.size(), buffer.shape);
  };
  return a.task == b.task && std::ranges::equal(a.buffers, b.buffers, {}, size, size);
}

std::optional<Difference> first_difference(const Snapshot& expected, const Snapshot& actual,
                                           const Manifest& manifest) {
  if (expected.result != actual.result)
    return Difference{"the result", expected.result_type, expected.result, actual.result};
  if (*expected.view != *actual.view)
    return view_difference(*expected.view, *actual.view, manifest);
  for (std::size_t i = 0; i < kCounters; ++i) {
    if (expected.counters[i] == actual.counters[i]) continue;
    const std::string& name = manifest.counters[i];
    return Difference{
        name.empty() ? fmt::format("counter {}", i) : fmt::format("the counter \"{}\"", name),
        type_of<std::uint64_t>(), expected.counters[i], actual.counters[i]};
  }
  for (std::size_t i = 0; i < expected.buffers.size(); ++i) {
    if (expected.buffers[i].bytes != actual.buffers[i].bytes)
      return buffer_difference(expected.buffers[i], actual.buffers[i].bytes);
  }
  return std::nullopt;
}

std::string bits_and_number(Type type, u64 bits) {
  std::string text = fmt::format("{:#0{}x} = {}", bits, 2 + 2 * type.bytes,
                                 to_string(Value::from_bits(type.scalar, bits)));
  // The view's bytes and a C program's result are often a float's bits.
  if (type.scalar == Scalar::u32 && (bits & 0x7f800000) != 0)
    text += fmt::format(" (as f32, {})", to_string(Value::from_bits(Scalar::f32, bits)));
  return text;
}

}  // namespace reside::detail
