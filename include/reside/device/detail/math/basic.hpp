// The functions that are an instruction or a few. Every program has them.
#pragma once

#include <reside/device/detail/math/format.hpp>

namespace reside::detail::math {

/// Arithmetic like a * b + c, so its NaN is the device's. The second and third may be integers.
template <class T, class B, class C>
RESIDE_DEVICE T fma(T a, B b, C c) {
  return arch::fused(a, static_cast<T>(b), static_cast<T>(c));
}

/// LLVM would drop a choice between a square root and a NaN, if it saw one.
template <class T>
RESIDE_DEVICE T sqrt(T x) {
  const T root = arch::square_root(flushed(x));
  return with_one_nan(with_top(root, arch::opaque(top(root))));
}

template <class T>
RESIDE_DEVICE T copysign(T x, T sign) {
  return with_top(x, (arch::opaque(top(x)) & ~kSignBit) | (top(sign) & kSignBit));
}

template <class T>
RESIDE_DEVICE T fabs(T x) {
  return copysign(x, T(0));
}

template <class T>
RESIDE_DEVICE T rint(T x) {
  return with_one_nan(arch::round_even(x));
}

template <class T>
RESIDE_DEVICE T floor(T x) {
  return with_one_nan(arch::round_down(flushed(x)));
}

template <class T>
RESIDE_DEVICE T ceil(T x) {
  return with_one_nan(arch::round_up(flushed(x)));
}

template <class T>
RESIDE_DEVICE T trunc(T x) {
  return with_one_nan(arch::round_inward(x));
}

/// Adding a full half would take the number just below 1/2 to 1.
template <class T>
RESIDE_DEVICE T round(T x) {
  constexpr T kAlmostHalf = kIsFloat<T> ? 0.5 - 0x1p-25 : 0.5 - 0x1p-54;
  return trunc(x + copysign(kAlmostHalf, x));
}

/// Passes over a NaN of either kind, and takes -0 to be below +0.
template <class T>
RESIDE_DEVICE T fmin(T a, T b) {
  const bool first = a < b || is_nan(b) || (a == b && top(a) >= kSignBit);
  return flushed(with_one_nan(first ? a : b));
}

template <class T>
RESIDE_DEVICE T fmax(T a, T b) {
  const bool first = a > b || is_nan(b) || (a == b && top(a) < kSignBit);
  return flushed(with_one_nan(first ? a : b));
}

}  // namespace reside::detail::math
