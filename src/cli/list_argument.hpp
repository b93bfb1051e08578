// A list from the command line, as a buffer or a struct.
#pragma once

#include <cstring>

#include "cli/commands.hpp"
#include "support/text.hpp"

namespace reside::cli {

/// A struct is an innermost list of all its numbers, in order.
class ListArgument {
 public:
  /// Throws Error if the numbers or the lengths of the nested lists don't fit the parameter.
  ListArgument(const Device& device, const Type& parameter, const std::vector<Value>& values,
               std::vector<std::size_t> lengths);

  /// It refers to this.
  Argument argument() const;

  bool is_buffer() const { return buffer_.has_value(); }

  /// What the buffer holds now, nested as it was given: all of it, and its start as text.
  std::pair<Json, std::string> download() const;

 private:
  Type parameter_;
  std::vector<std::size_t> lengths_;
  std::vector<Field> numbers_;  ///< Of one element.
  std::vector<std::byte> struct_;
  std::optional<RawBuffer> buffer_;
};

/// Bytes of which nothing is known are each a u8.
inline void add_numbers(const Field& whole, std::size_t offset, std::vector<Field>& numbers) {
  if (whole.scalar != Scalar::other)
    return numbers.push_back({"", whole.scalar, offset, whole.bytes});
  for (std::size_t at = 0; whole.fields.empty() && at < whole.bytes; ++at)
    numbers.push_back({"", Scalar::u8, offset + at, 1});
  for (std::size_t item = 0; item < std::max<std::size_t>(whole.items, 1); ++item) {
    for (const Field& field : whole.fields)
      add_numbers(field, offset + item * field.bytes + field.offset, numbers);
  }
}

inline Json nested_json(std::span<const Value> values, std::span<const std::size_t> lengths) {
  if (lengths.empty()) return to_json(values[0]);
  Json list = Json::array();
  for (std::size_t i = 0; i < lengths[0]; ++i) {
    const std::size_t each = values.size() / lengths[0];
    list.push_back(nested_json(values.subspan(i * each, each), lengths.subspan(1)));
  }
  return list;
}

/// `room` is how many more numbers may be shown.
inline std::string nested_text(std::span<const Value> values, std::span<const std::size_t> lengths,
                               std::size_t& room) {
  if (values.empty()) return "[]";
  if (lengths.empty()) {
    --room;
    return to_string(values[0]);
  }
  const std::size_t each = values.size() / lengths[0];
  std::vector<std::string> shown;
  while (shown.size() < lengths[0] && room != 0)
    shown.push_back(
        nested_text(values.subspan(shown.size() * each, each), lengths.subspan(1), room));
  if (shown.size() < lengths[0])
    shown.push_back(fmt::format("and {} more", lengths[0] - shown.size()));
  return fmt::format("[{}]", fmt::join(shown, ", "));
}

inline ListArgument::ListArgument(const Device& device, const Type& parameter,
                                  const std::vector<Value>& values,
                                  std::vector<std::size_t> lengths)
    : parameter_(parameter), lengths_(std::move(lengths)) {
  const StructLayout* layout = parameter.layout;
  add_numbers(layout != nullptr ? Field(*layout) : Field{"", parameter.scalar, 0, parameter.bytes},
              0, numbers_);
  std::vector<std::size_t> extents = lengths_;
  const bool by_value = parameter.form == Form::value;
  const bool lists_elements =
      numbers_.size() == 1 && extents.size() == std::max(parameter.rank, 1U);
  if (by_value ? values.size() != numbers_.size()
               : layout != nullptr && !lists_elements && extents.back() != 0 &&
                     extents.back() != numbers_.size()) {
    detail::refuse("a struct {} is a list of its {} numbers, and this has {}", to_string(*layout),
                   numbers_.size(), by_value ? values.size() : extents.back());
  }
  if (layout != nullptr && !lists_elements && extents.back() != 0) extents.pop_back();
  if (values.empty() && extents.size() < parameter.rank) extents.resize(parameter.rank);

  std::vector<std::byte> bytes(values.size() / numbers_.size() * parameter.bytes);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Field& number = numbers_[i % numbers_.size()];
    const auto bits = values[i].to_bits(number.scalar);
    if (!bits) {
      detail::refuse("a {} can't hold the element {}",
                     to_string(layout != nullptr ? Type{number.scalar} : parameter),
                     to_string(values[i]));
    }
    std::memcpy(&bytes[i / numbers_.size() * parameter.bytes + number.offset], &*bits,
                number.bytes);
  }
  if (by_value) {
    struct_ = std::move(bytes);
  } else {
    buffer_ = device.allocate(parameter, Shape(std::move(extents)));
    buffer_->write_bytes(bytes);
  }
}

inline Argument ListArgument::argument() const {
  return buffer_ ? Argument(*buffer_) : Argument(*parameter_.layout, struct_.data());
}

inline std::pair<Json, std::string> ListArgument::download() const {
  constexpr std::size_t kShown = 16;
  std::vector<std::byte> bytes(buffer_->size() * parameter_.bytes);
  buffer_->read_bytes(bytes);
  std::vector<Value> values;
  for (std::size_t at = 0; at < bytes.size(); at += parameter_.bytes) {
    for (const Field& number : numbers_) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at + number.offset], number.bytes);
      values.push_back(Value::from_bits(number.scalar, bits));
    }
  }
  std::size_t room = kShown;
  return {nested_json(values, lengths_), nested_text(values, lengths_, room)};
}

}  // namespace reside::cli
