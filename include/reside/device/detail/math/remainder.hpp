// fmod, remainder and remquo, which are exact.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

template <class T>
struct Division {
  T rest;
  u32 quotient;  ///< Only its low three bits count.
};

/// Turns a division that was rounded down into one to the nearest, with ties to even.
template <class T>
RESIDE_DEVICE Division<T> to_nearest(Division<T> down, T divisor) {
  const T twice = down.rest + down.rest;
  const bool up = twice > divisor || (twice == divisor && down.quotient % 2 != 0);
  return up ? Division<T>{down.rest - divisor, down.quotient + 1} : down;
}

/// Long division of a finite a by a positive b, with nearly a whole fraction's bits in each step.
template <class T>
RESIDE_DEVICE Division<T> divide(T a, T b, bool nearest) {
  constexpr i32 kStep = kFractionBits<T> - 3;
  constexpr i32 kMostSteps = (2 * kBias<T> + kFractionBits<T>) / kStep + 1;
  if (a < b) return nearest ? to_nearest<T>({a, 0}, b) : Division<T>{a, 0};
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
  Division<T> result{rest, quotient};
  if (rest < 0) result = {rest + below.fraction, quotient - 1};
  if (nearest) result = to_nearest(result, below.fraction);
  return {scaled(result.rest, below.exponent), result.quotient};
}

template <class T>
RESIDE_DEVICE T fmod(T x, T y) {
  if (!(is_finite(x) && magnitude(y) > 0)) return not_a_number<T>();
  return copysign(divide(fabs(x), fabs(y), false).rest, x);
}

/// Gives the quotient's sign and its low three bits.
template <class T>
RESIDE_DEVICE T remquo(T x, T y, int* quotient) {
  *quotient = 0;
  if (!(is_finite(x) && magnitude(y) > 0)) return not_a_number<T>();
  const Division<T> division = divide(fabs(x), fabs(y), true);
  const auto bits = static_cast<int>(division.quotient % 8);
  *quotient = (top(x) ^ top(y)) >= kSignBit ? -bits : bits;
  return flip_sign(division.rest, top(x));
}

template <class T>
RESIDE_DEVICE T remainder(T x, T y) {
  int quotient = 0;
  return remquo(x, y, &quotient);
}

}  // namespace reside::detail::math
