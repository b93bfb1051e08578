// The bits of float and double, for code that serves both.
#pragma once

#include <reside/device/arch/math.hpp>

namespace reside::detail::math {

using arch::magnitude;

template <class T>
constexpr bool kIsFloat = sizeof(T) == 4;
template <class T>
constexpr i32 kFractionBits = kIsFloat<T> ? 23 : 52;
template <class T>
constexpr i32 kBias = kIsFloat<T> ? 127 : 1023;
template <class T>
constexpr T kLeastNormal = kIsFloat<T> ? 0x1p-126 : 0x1p-1022;

// The sign and the exponent are in a number's top word, which on a GPU is a register of its own.
constexpr u32 kSignBit = 0x80000000;
template <class T>
constexpr u32 kExponentShift = kIsFloat<T> ? 23 : 20;
template <class T>
constexpr u32 kTopOfOne = u32{kBias<T>} << kExponentShift<T>;

RESIDE_DEVICE u32 top(float x) { return bit_cast<u32>(x); }
RESIDE_DEVICE u32 top(double x) { return static_cast<u32>(bit_cast<u64>(x) >> 32); }
RESIDE_DEVICE float with_top(float /*x*/, u32 word) { return bit_cast<float>(word); }
RESIDE_DEVICE double with_top(double x, u32 word) {
  return bit_cast<double>(u64{word} << 32 | static_cast<u32>(bit_cast<u64>(x)));
}

/// For an n in the range of normal numbers.
template <class T, class Integer>
RESIDE_DEVICE T power_of_two(Integer n) {
  return with_top(T(0), kTopOfOne<T> + (static_cast<u32>(n) << kExponentShift<T>));
}

template <class T>
RESIDE_DEVICE T infinity() {
  return power_of_two<T>(kBias<T> + 1);
}

/// The one NaN that functions return. Devices differ in the NaN that their arithmetic makes.
template <class T>
RESIDE_DEVICE T not_a_number() {
  return bit_cast<T>(~Bits<T>{0} >> 1);
}

template <class T>
RESIDE_DEVICE bool is_nan(T x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}

template <class T>
RESIDE_DEVICE bool is_finite(T x) {
  return magnitude(x) < infinity<T>();
}

template <class T>
RESIDE_DEVICE T with_one_nan(T x) {
  return is_nan(x) ? not_a_number<T>() : x;
}

/// What the float mode makes of a value, without arithmetic that a compiler could drop.
template <class T>
RESIDE_DEVICE T flushed(T x) {
  if constexpr (kFlushes && kSame<T, float>) {
    if ((top(x) & 0x7f800000) == 0) return with_top(x, top(x) & kSignBit);
  }
  return x;
}

/// c0 + x * (c1 + x * (...)), with one rounding for each step.
template <u32 From = 0, class T, u32 Count>
RESIDE_DEVICE T horner([[maybe_unused]] T x, const T (&terms)[Count]) {
  if constexpr (From + 1 == Count) {
    return terms[From];
  } else {
    return arch::fused(horner<From + 1>(x, terms), x, terms[From]);
  }
}

}  // namespace reside::detail::math
