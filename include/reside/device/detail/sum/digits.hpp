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

/// The highest three balanced digits of a number, in the form that suits rounding to T.
template <class T>
struct LeadingDigits {
  using Digit = typename Choose<kSame<T, float>, i64, double>::Type;

  /// Of the unit of digit `index - depth`.
  RESIDE_DEVICE i32 exponent(u32 depth) const {
    return static_cast<i32>((index - depth) * kDigitBits) - 1074;
  }

  static constexpr u32 kUsed = kSame<T, float> ? 2 : 3;

  Digit digits[3];
  i32 sign_below;  ///< Of everything below the first kUsed digits: -1, 0 or 1.
  u32 index;       ///< Of digits[0], which is 0 only if the number is.
};

/// The nearest double, ties to even.
RESIDE_DEVICE double round_digits(LeadingDigits<double> number) {
  // Three digits hold at least 63 bits, so the rest can only break a tie, and a quarter of a unit
  // does that as well as its true value. Every step is exact but the last addition.
  const double high = number.digits[0] * 0x1p64;
  const double middle = number.digits[1] * 0x1p32;
  const double low = number.digits[2] + (number.sign_below == 0  ? 0
                                         : number.sign_below > 0 ? 0.25
                                                                 : -0.25);
  const double head = high + middle;
  const double tail = (middle - (head - high)) + low;
  const double half_scale = power_of_two(number.exponent(2) / 2);
  return (head + tail) * half_scale * half_scale;
}

/// The nearest float, ties to even, for a sum of floats.
RESIDE_DEVICE float round_digits(LeadingDigits<float> number) {
  // Two digits, rounded down and cut to fit 64 bits, still hold 28. Setting the last bit if
  // anything was lost then makes the conversion round as the whole number would.
  constexpr i32 kCut = 2;
  const i64 low = number.digits[1] - (number.sign_below < 0 ? 1 : 0);
  const bool lost = (number.sign_below != 0) | (low % (1 << kCut) != 0);
  const i64 kept =
      (number.digits[0] * (i64{1} << (kDigitBits - kCut)) + (low >> kCut)) | (lost ? 1 : 0);
  const i32 half = (number.exponent(1) + kCut) / 2;
  const auto half_scale = bit_cast<float>((half < -126 ? 1 : lesser(half, 127) + 127) << 23);
  return static_cast<float>(kept) * half_scale * half_scale;
}

/// Balances `count` digits in place.
template <class T>
RESIDE_DEVICE LeadingDigits<T> leading_digits(i64* digits, u32 count) {
  u32 top = 0;
  i64 carry = 0;
  RESIDE_NO_UNROLL
  for (u32 i = 0; i < count; ++i) {
    const i64 wide = digits[i] + carry;
    digits[i] = kept_part(wide);
    carry = carried_part(wide);
    if (digits[i] != 0) top = i;
  }
  i64 rest = 0;
  RESIDE_NO_UNROLL
  for (u32 depth = LeadingDigits<T>::kUsed; depth <= top && rest == 0; ++depth)
    rest = digits[top - depth];
  const auto at = [&](u32 depth) {
    return static_cast<typename LeadingDigits<T>::Digit>(top >= depth ? digits[top - depth] : 0);
  };
  return {{at(0), at(1), at(2)}, (rest > 0 ? 1 : 0) - (rest < 0 ? 1 : 0), top};
}

}  // namespace reside::detail
