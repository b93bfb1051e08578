// fmod, remainder and remquo, which are exact.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

template <class T>
struct Division {
  T rest;
  u32 quotient;  ///< Only its low three bits count.
};

/// Long division of a finite a by a positive b, with nearly a whole fraction's bits in each step.
template <class T>
RESIDE_DEVICE Division<T> divide_down(T a, T b) {
  constexpr i32 kStep = kFractionBits<T> - 3;
  constexpr i32 kMostSteps = (2 * kBias<T> + kFractionBits<T>) / kStep + 1;
  if (a < b) return {a, 0};
  const Unpacked<T> above = unpack(a, T(1));
  const Unpacked<T> below = unpack(b, T(1));
  const T inverse = arch::moderate_reciprocal(below.fraction);
  T rest = above.fraction;
  u32 quotient = 0;
  i32 gap = above.exponent - below.exponent;
  RESIDE_NO_UNROLL
  for (i32 step = 0; step < kMostSteps; ++step) {
    const i32 shift = lesser(gap, kStep);
    rest *= power_of_two<T>(shift);
    const Whole<T> digit = nearest_whole(rest, inverse);
    rest = fma(-digit.value, below.fraction, rest);
    quotient = (quotient << lesser(shift, 3)) + digit.bits;
    gap -= shift;
    if (gap == 0) break;
  }
  const bool over = rest < 0;
  return {scaled(over ? rest + below.fraction : rest, below.exponent), quotient - (over ? 1 : 0)};
}

template <class T>
RESIDE_DEVICE T fmod(T x, T y) {
  if (!(is_finite(x) && magnitude(y) > 0)) return not_a_number<T>();
  return copysign(divide_down(fabs(x), fabs(y)).rest, x);
}

/// Gives the quotient's sign and its low three bits.
template <class T>
RESIDE_DEVICE T remquo(T x, T y, int* quotient) {
  *quotient = 0;
  if (!(is_finite(x) && magnitude(y) > 0)) return not_a_number<T>();
  const Division<T> down = divide_down(fabs(x), fabs(y));
  const T to_next = magnitude(y) - down.rest;
  const bool up = to_next < down.rest || (to_next == down.rest && down.quotient % 2 != 0);
  const auto bits = static_cast<int>((down.quotient + (up ? 1 : 0)) % 8);
  *quotient = (top(x) ^ top(y)) >= kSignBit ? -bits : bits;
  return flip_sign(up ? -to_next : down.rest, top(x));
}

template <class T>
RESIDE_DEVICE T remainder(T x, T y) {
  int quotient = 0;
  return remquo(x, y, &quotient);
}

}  // namespace reside::detail::math
