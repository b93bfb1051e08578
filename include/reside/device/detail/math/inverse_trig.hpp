// asin, acos, atan and atan2: a multiple of pi / 4, plus a series in a number of at most 1/2.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

/// asin a for an a of at most 1/2. From there to below 1, acos(a) / 2 = asin sqrt((1 - a) / 2).
template <class T>
RESIDE_DEVICE Pair<T> reduced_asin(T a, bool large) {
  const T half_rest = fma(a, -0.5, 0.5);
  const T root = arch::moderate_root(half_rest);
  const T root_low = fma(-root, root, half_rest) * rough_root_slope(root);
  const T s = large ? root : a;
  const T z = large ? half_rest : a * a;
  return {s, fma(s * z, asin_tail(z), large ? root_low : 0)};
}

/// right_angles * pi / 2 + factor * angle, for a factor that is a power of two.
template <class T>
RESIDE_DEVICE T add_to_right_angles(T right_angles, T factor, Pair<T> angle) {
  const Pair<T> leading = add_product(right_angles * kHalfPi<T>, factor, angle.high);
  return leading.high + fma(factor, angle.low, fma(right_angles, kHalfPiLow<T>, leading.low));
}

template <class T>
RESIDE_DEVICE T asin(T x) {
  const T a = magnitude(x);
  const bool large = a > T(0.5);
  const Pair<T> angle = reduced_asin(a, large);
  const T size = large ? add_to_right_angles(T(1), T(-2), angle) : angle.high + angle.low;
  const T result = flip_sign(a == 1 ? kHalfPi<T> : size, top(x));
  return a <= 1 ? result : not_a_number<T>();
}

template <class T>
RESIDE_DEVICE T acos(T x) {
  const T a = magnitude(x);
  const bool large = a > T(0.5);
  const T right_angles = large ? 1 - copysign(T(1), x) : 1;
  const T factor = flip_sign(large ? T(2) : T(-1), top(x));
  const T result = add_to_right_angles(right_angles, factor, reduced_asin(a, large));
  return a == 1 ? right_angles * kHalfPi<T> : computed_with_one_nan(result);
}

/// The series is in a up to 1/2, in (a - 1) / (a + 1) up to 2, and in -1 / a from there.
template <class T>
RESIDE_DEVICE T atan(T x) {
  return saturating_odd(x, T(0x1p60), [](T a) {
    const T past_half = a > T(0.5) ? 1 : 0;
    const T below_two = a < 2 ? 1 : 0;
    const T above = fma(a, below_two, -past_half);
    const T part_below = a * past_half;
    const T inverse = arch::moderate_reciprocal(part_below + below_two);
    const T t = above * inverse;
    const T rest = fma(-t, part_below, fma(-t, below_two, above));
    const T eighths = (1 + past_half) - below_two;
    const Pair<T> leading = add_to_multiple(eighths, kHalfPi<T> / 2, t);
    const T small = fma(rest, inverse, fma(eighths, kHalfPiLow<T> / 2, leading.low));
    const T z = t * t;
    return leading.high + fma(t * z, atan_tail(z), small);
  });
}

/// The angle of a point in the upper half plane, from the sizes of its coordinates. It is `steep`
/// if the greater is y, and `left` if x is negative. Above a slope of 1/2, the point is turned back
/// by pi / 4.
template <class T>
RESIDE_DEVICE T angle_of(T lesser, T greater, bool steep, bool left) {
  const T turned = lesser + lesser > greater ? 1 : 0;
  const T above = flip_sign(fma(-turned, greater, lesser), steep != left ? kSignBit : 0);
  const Pair<T> below = add_product(greater, turned, lesser);
  const T inverse = arch::moderate_reciprocal(below.high);
  const T t = above * inverse;
  const T t_low = fma(-t, below.low, fma(-t, below.high, above)) * inverse;
  const T z = t * t;
  const T tail = fma(z, fma(t, atan_tail(z), -t_low), t_low);

  T eighths = steep ? 2 - turned : turned;
  if (left) eighths = 4 - eighths;
  const Pair<T> leading = add_to_multiple(eighths, kHalfPi<T> / 2, t);
  return leading.high + (fma(eighths, kHalfPiLow<T> / 2, leading.low) + tail);
}

template <class T>
RESIDE_DEVICE T atan2(T y, T x) {
  constexpr i32 kModerate = kBias<T> * 2 / 5;
  constexpr i32 kRescale = kBias<T> * 3 / 4;
  const bool steep = magnitude(y) > magnitude(x);
  T lesser = magnitude(steep ? x : y);
  T greater = magnitude(steep ? y : x);
  if (RESIDE_UNLIKELY(
          !(lesser > power_of_two<T>(-kModerate) && greater < power_of_two<T>(kModerate)))) {
    if (is_nan(x) || is_nan(y)) return not_a_number<T>();
    // A tiny slope is its own angle, and the slope of zeros and infinities is 0 or 1.
    const T slope = lesser == 0 ? 0 : lesser == greater ? 1 : lesser / greater;
    const bool exact = slope < power_of_two<T>(-kFractionBits<T>) || lesser == greater;
    const T scale = power_of_two<T>(greater > 1 ? -kRescale : kRescale);
    lesser = exact ? slope : lesser * scale;
    greater = exact ? 1 : greater * scale;
  }
  return flip_sign(angle_of(lesser, greater, steep, top(x) >= kSignBit), top(y));
}

}  // namespace reside::detail::math
