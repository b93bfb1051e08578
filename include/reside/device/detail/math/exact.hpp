// The functions that take numbers apart, step them or round them to integers.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

/// Whether x has an exponent: it is not 0, infinite or NaN.
template <class T>
RESIDE_DEVICE bool is_ordinary(T x) {
  return x != 0 && is_finite(x);
}

template <class T>
RESIDE_DEVICE T scalbln(T x, long n) {
  constexpr long kFar = kBias<T> * 3 / 2;
  const Unpacked<T> parts = unpack(fabs(x), T(1));
  const long sum = parts.exponent + (n < -2 * kFar ? -2 * kFar : lesser(n, 2 * kFar));
  const T size = scaled(parts.fraction, static_cast<u32>(sum < -kFar ? -kFar : lesser(sum, kFar)));
  return is_ordinary(x) ? copysign(size, x) : with_one_nan(x);
}

template <class T>
RESIDE_DEVICE T ldexp(T x, int n) {
  // One product serves most calls, and all those with a small constant.
  if (RESIDE_UNLIKELY(n <= -kBias<T> || n > kBias<T>)) return scalbln(x, n);
  return with_one_nan(x * power_of_two<T>(n));
}

template <class T>
RESIDE_DEVICE T scalbn(T x, int n) {
  return ldexp(x, n);
}

template <class T>
RESIDE_DEVICE T frexp(T x, int* exponent) {
  const Unpacked<T> parts = unpack(fabs(x), T(0.5));
  *exponent = is_ordinary(x) ? parts.exponent : 0;
  return is_ordinary(x) ? copysign(parts.fraction, x) : with_one_nan(x);
}

template <class T>
RESIDE_DEVICE int ilogb(T x) {
  constexpr int kLargest = 0x7fffffff;
  if (is_ordinary(x)) return unpack(fabs(x), T(1)).exponent;
  return magnitude(x) > 0 ? kLargest : -kLargest - 1;
}

template <class T>
RESIDE_DEVICE T logb(T x) {
  if (is_ordinary(x)) return static_cast<T>(ilogb(x));
  return x == 0 ? -infinity<T>() : with_one_nan(fabs(x));
}

template <class T>
RESIDE_DEVICE T modf(T x, T* whole) {
  *whole = trunc(x);
  return with_one_nan(copysign(x == *whole ? 0 : x - *whole, x));
}

template <class T>
RESIDE_DEVICE T nextafter(T x, T toward) {
  if (is_nan(x) || is_nan(toward)) return not_a_number<T>();
  if (x == toward) return toward;
  if (x == 0) return copysign(bit_cast<T>(Bits<T>{1}), toward);
  const auto bits = bit_cast<Bits<T>>(x);
  return bit_cast<T>((x < toward) == (x > 0) ? bits + 1 : bits - 1);
}

template <class T>
RESIDE_DEVICE T fdim(T x, T y) {
  return x <= y ? 0 : with_one_nan(x - y);
}

template <class T>
RESIDE_DEVICE T nearbyint(T x) {
  return rint(x);
}

/// C leaves the result open where it doesn't fit. Here it is the least long.
template <class T>
RESIDE_DEVICE long to_long(T whole) {
  return magnitude(whole) < T(0x1p63) ? static_cast<long>(whole) : -0x7fffffffffffffff - 1;
}

template <class T>
RESIDE_DEVICE long lrint(T x) {
  return to_long(rint(x));
}

template <class T>
RESIDE_DEVICE long long llrint(T x) {
  return lrint(x);
}

template <class T>
RESIDE_DEVICE long lround(T x) {
  return to_long(round(x));
}

template <class T>
RESIDE_DEVICE long long llround(T x) {
  return lround(x);
}

}  // namespace reside::detail::math
