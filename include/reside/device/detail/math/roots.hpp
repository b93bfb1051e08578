// cbrt and hypot.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

/// For a finite a so far above the subnormals that the last step's residual keeps its bits.
template <class T>
RESIDE_DEVICE T moderate_cbrt(T a) {
  // A third of the exponent, negated, gives a^(-1/3) within 4%. A series in the error refines it.
  constexpr u32 kGuess = kTopOfOne<T> + kTopOfOne<T> / 3 - (1U << kExponentShift<T>) / 15;
  T y = with_top(T(0), kGuess - top(a) / 3);
  const T error = fma(-a * y, y * y, 1);
  y = fma(y * error, fma(fma(error, 14.0 / 81, 2.0 / 9), error, kThird<T>), y);
  if constexpr (!kIsFloat<T>) y = fma(y * kThird<T>, fma(-a * y, y * y, 1), y);
  const T inverse_square = y * y;
  const T root = a * inverse_square;
  return fma(fma(-root * root, root, a), inverse_square * kThird<T>, root);
}

template <class T>
RESIDE_DEVICE T cbrt(T x) {
  const T a = fabs(x);
  if (RESIDE_UNLIKELY(!(a > kLeastNormal<T> * T(0x1p66) && a < infinity<T>()))) {
    if (x == 0 || !is_finite(x)) return with_one_nan(x);
    return flip_sign(moderate_cbrt(a * T(0x1p90)) * T(0x1p-30), top(x));
  }
  return flip_sign(moderate_cbrt(a), top(x));
}

/// For a `greater` whose square is far from the ends of the range.
template <class T>
RESIDE_DEVICE T moderate_hypot(T greater, T lesser) {
  const T root = arch::moderate_root(fma(greater, greater, lesser * lesser));
  const Pair<T> square = exact_product(root, root);
  const T rest = fma(lesser, lesser, fma(greater, greater, -square.high)) - square.low;
  return fma(rest, rough_root_slope(root), root);
}

template <class T>
RESIDE_DEVICE T hypot(T x, T y) {
  constexpr i32 kModerate = kBias<T> / 4;
  const bool steep = magnitude(y) > magnitude(x);
  const T lesser = magnitude(steep ? x : y);
  const T greater = magnitude(steep ? y : x);
  if (RESIDE_UNLIKELY(!(greater > power_of_two<T>(-kModerate) &&
                        x * x + y * y < power_of_two<T>(2 * kModerate)))) {
    if (greater == infinity<T>() || lesser == infinity<T>()) return infinity<T>();
    if (!(lesser > 0 && greater > 0)) return with_one_nan(greater + lesser);
    const Unpacked<T> large = unpack(greater, T(1));
    const Unpacked<T> small = unpack(lesser, T(1));
    const i32 gap = detail::lesser(large.exponent - small.exponent, kModerate);
    return scaled(moderate_hypot(large.fraction, add_to_exponent(small.fraction, -gap)),
                  large.exponent);
  }
  return moderate_hypot(greater, lesser);
}

}  // namespace reside::detail::math
