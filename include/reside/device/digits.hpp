// Floats as integers in base 2^32, in units of 2^-1074. Such digits add exactly, in any order.
#pragma once

#include <reside/device/operators.hpp>

namespace reside::detail {

constexpr u32 kDigitBits = 32;
constexpr u32 kMantissaBits = 53;

/// A float64 as mantissa * 2^position.
struct Unpacked {
  RESIDE_DEVICE explicit Unpacked(double value) {
    const auto bits = bit_cast<u64>(value);
    const u32 exponent = static_cast<u32>(bits >> 52) & 0x7ff;
    constexpr u64 kLeadingOne = u64{1} << 52;
    mantissa = (bits & (kLeadingOne - 1)) | (exponent != 0 ? kLeadingOne : 0);
    position = exponent != 0 ? exponent - 1 : 0;
    negative = (bits >> 63) != 0;
    finite = exponent != 0x7ff;
  }

  /// Digit `index`, with the value's sign.
  RESIDE_DEVICE i64 digit(u32 index) const {
    const i32 shift = static_cast<i32>(index * kDigitBits - position);
    const bool overlaps = shift > -32 && shift < 64;
    const u64 moved = shift >= 0 ? mantissa >> (shift & 63) : mantissa << (-shift & 63);
    const i64 magnitude = overlaps ? static_cast<u32>(moved) : 0;
    return negative ? -magnitude : magnitude;
  }

  u64 mantissa;
  u32 position;
  bool negative;
  bool finite;
};

/// wide = kept_part + 2^32 * carried_part, with kept_part in [-2^31, 2^31). With digits balanced
/// like this, the highest one that is not zero has the sign of the whole number.
RESIDE_DEVICE i32 kept_part(i64 wide) { return static_cast<i32>(wide); }
RESIDE_DEVICE i32 carried_part(i64 wide) {
  return static_cast<i32>((wide - kept_part(wide)) >> kDigitBits);
}

RESIDE_DEVICE double power_of_two(i32 exponent) {
  return bit_cast<double>(static_cast<u64>(exponent + 1023) << 52);
}

/// The highest three balanced digits of a number that is not zero.
struct LeadingDigits {
  double high;
  double middle;
  double low;
  i32 sign_below;  ///< Of everything below them: -1, 0 or 1.
  u32 index;       ///< Of `high`.
};

/// The nearest T, ties to even.
template <class T>
RESIDE_DEVICE T round_digits(LeadingDigits digits) {
  // Three digits hold at least 63 bits, so the rest can only break a tie, and a quarter of a unit
  // does that as well as its true value. Every step is exact but the one that gives `rounded`.
  const double high = digits.high * 0x1p64;
  const double middle = digits.middle * 0x1p32;
  const double head = high + middle;
  const double tail = (middle - (head - high)) + (digits.low + 0.25 * digits.sign_below);
  double rounded = head + tail;
  if constexpr (kSame<T, float>) {
    // Round to odd here, so that rounding again to float32 gives what one rounding would.
    const double error = tail - (rounded - head);
    const auto bits = bit_cast<u64>(rounded);
    const u64 towards_zero = (error < 0) != (rounded < 0) ? bits - 1 : bits;
    rounded = error != 0 ? bit_cast<double>(towards_zero | 1) : rounded;
  }
  const i32 exponent = (static_cast<i32>(digits.index) - 2) * static_cast<i32>(kDigitBits) - 1074;
  return static_cast<T>(rounded * power_of_two(exponent / 2) * power_of_two(exponent / 2));
}

/// Balances `count` digits in place. `high` is 0 if the number is zero.
RESIDE_DEVICE LeadingDigits leading_digits(i64* digits, u32 count) {
  u32 top = 0;
  i64 carry = 0;
  for (u32 i = 0; i < count; ++i) {
    const i64 wide = digits[i] + carry;
    digits[i] = kept_part(wide);
    carry = carried_part(wide);
    if (digits[i] != 0) top = i;
  }
  const auto below_top = [&](u32 depth) {
    return top >= depth ? static_cast<double>(digits[top - depth]) : 0.0;
  };
  i32 sign = 0;
  for (u32 depth = 3; depth <= top && sign == 0; ++depth)
    sign = (below_top(depth) > 0 ? 1 : 0) - (below_top(depth) < 0 ? 1 : 0);
  return {below_top(0), below_top(1), below_top(2), sign, top};
}

}  // namespace reside::detail
