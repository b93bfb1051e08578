// Numbers, as the host passes them to a program and gets them back.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <reside/type.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>

namespace reside {

/// A constant, an argument or a result: a bool, an integer, a float, or nothing.
class Value {
 public:
  using Variant = std::variant<std::monostate, bool, std::int64_t, std::uint64_t, float, double>;

  Value() = default;

  template <class T>
    requires std::is_arithmetic_v<T>
  Value(T value) {  // NOLINT(google-explicit-constructor)
    if constexpr (std::is_same_v<T, bool> || std::is_floating_point_v<T>) {
      variant_ = value;
    } else if constexpr (std::is_signed_v<T>) {
      variant_ = std::int64_t{value};
    } else {
      variant_ = std::uint64_t{value};
    }
  }

  template <class Format>
  // NOLINTNEXTLINE(google-explicit-constructor)
  Value(detail::SmallFloat<Format> value) : variant_(float{value}) {}

  /// Reads true, false, or a decimal or hexadecimal number. Throws Error for anything else.
  static Value parse(std::string_view text);

  /// The value whose bytes are the low bytes of `bits`.
  static Value from_bits(Scalar scalar, std::uint64_t bits);

  /// Its bytes as a `scalar`, if that can hold it. An integer must be in range, a float takes any
  /// number that doesn't overflow it or vanish in it, and a bool takes only a bool.
  std::optional<std::uint64_t> to_bits(Scalar scalar) const;

  /// Throws Error unless a T can hold it, as for to_bits.
  template <class T>
  T as() const {
    static_assert(detail::kScalar<T> != Scalar::other,
                  "a Value holds a bool, an integer or a float");
    return std::visit(Cast<T>{}, converted(type_of<T>()).variant_);
  }

  const Variant& variant() const { return variant_; }

 private:
  template <class T>
  struct Cast {
    T operator()(std::monostate /*nothing*/) const { return T{}; }
    T operator()(auto value) const { return static_cast<T>(value); }
  };

  Value converted(Type type) const;

  Variant variant_;
};

/// Text that Value::parse reads back, or "none".
std::string to_string(const Value& value);

using Constants = std::map<std::string, Value>;

}  // namespace reside
