#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <reside/value.hpp>

#include "support/text.hpp"

namespace reside {
namespace {

using detail::refuse;

/// Calls `use` with a zero of the C++ type for `scalar`, or returns `otherwise`.
template <class Result, class Use>
Result with_type(Scalar scalar, Result otherwise, Use use) {
  switch (scalar) {
    case Scalar::boolean: return use(bool{});
    case Scalar::i8: return use(std::int8_t{});
    case Scalar::u8: return use(std::uint8_t{});
    case Scalar::i16: return use(std::int16_t{});
    case Scalar::u16: return use(std::uint16_t{});
    case Scalar::i32: return use(std::int32_t{});
    case Scalar::u32: return use(std::uint32_t{});
    case Scalar::i64: return use(std::int64_t{});
    case Scalar::u64: return use(std::uint64_t{});
    case Scalar::f32: return use(float{});
    case Scalar::f64: return use(double{});
    case Scalar::f16: return use(Half{});
    case Scalar::bf16: return use(Bf16{});
    default: return otherwise;
  }
}

template <class To, class From>
std::optional<To> narrowed(From from) {
  if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (detail::kInteger<To> && detail::kInteger<From>) {
    if (std::in_range<To>(from)) return static_cast<To>(from);
  } else if constexpr (detail::kOneOf<To, Half, Bf16>) {
    const std::optional<float> single = narrowed<float>(from);
    const To to(single.value_or(0));
    if (single && std::isinf(float{to}) == std::isinf(*single) && (to == 0) == (*single == 0))
      return to;
  } else if constexpr (detail::kFloat<To> && (detail::kInteger<From> || detail::kFloat<From>)) {
    const auto to = static_cast<To>(from);
    if (std::isinf(to) == std::isinf(static_cast<double>(from)) && (to == 0) == (from == 0))
      return to;
  }
  return std::nullopt;
}

template <class T, class Format>
std::optional<T> read_all(std::string_view text, Format format) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, format);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string to_string(const Value& value) {
  return std::visit(
      []<class T>(T held) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "none";
        } else {
          const std::string text = fmt::to_string(held);
          const bool looks_whole =
              detail::kFloat<T> && text.find_first_of(".en") == std::string::npos;
          return looks_whole ? text + ".0" : text;
        }
      },
      value.variant());
}

Value Value::parse(std::string_view text) {
  const std::string lower = detail::lower_case(detail::trimmed(text));
  if (lower == "true" || lower == "false") return lower == "true";
  std::string_view digits = lower;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  const bool hexadecimal = digits.starts_with("0x");
  if (hexadecimal) digits.remove_prefix(2);

  if (const auto whole = read_all<std::uint64_t>(digits, hexadecimal ? 16 : 10)) {
    if (!negative) return *whole;
    if (*whole <= std::uint64_t{1} << 63) return static_cast<std::int64_t>(0 - *whole);
  }
  // C++ users write 1e-6f. In hexadecimal, and in "inf", the letter is part of the number.
  if (!hexadecimal && digits.ends_with('f') && digits.find_first_of(".e") != std::string_view::npos)
    digits.remove_suffix(1);
  const auto real =
      read_all<double>(digits, hexadecimal ? std::chars_format::hex : std::chars_format::general);
  if (!real || digits.starts_with('-'))
    refuse("\"{}\" is not true, false, or a number within float64's range", text);
  return negative ? -*real : *real;
}

Value Value::from_bits(Scalar scalar, std::uint64_t bits) {
  if (scalar == Scalar::boolean) return (bits & 0xff) != 0;
  return with_type(scalar, Value(), [&]<class T>(T) {
    const auto held = std::bit_cast<T>(static_cast<detail::Bits<T>>(bits));
    return Value(std::conditional_t<std::is_class_v<T>, float, T>{held});
  });
}

std::optional<std::uint64_t> Value::to_bits(Scalar scalar) const {
  using Result = std::optional<std::uint64_t>;
  return with_type(scalar, Result(), [&]<class T>(T) -> Result {
    const std::optional<T> value =
        std::visit([](auto held) { return narrowed<T>(held); }, variant_);
    if (!value) return std::nullopt;
    return std::bit_cast<detail::Bits<T>>(*value);
  });
}

Value Value::converted(Type type) const {
  const auto bits = to_bits(type.scalar);
  if (!bits) refuse("the value {} does not fit the type {}", to_string(*this), to_string(type));
  return from_bits(type.scalar, *bits);
}

}  // namespace reside
