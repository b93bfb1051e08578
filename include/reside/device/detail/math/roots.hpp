// cbrt and hypot.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

template <class T>
RESIDE_DEVICE T cbrt(T x) {
  // Near the subnormals, the last step's residual would lose bits.
  const bool tiny = magnitude(x) < kLeastNormal<T> * T(0x1p66);
  const T a = magnitude(x) * (tiny ? T(0x1p90) : 1);
  // A third of the exponent, negated, gives a^(-1/3) within 4%. A series in the error refines it.
  constexpr u32 kGuess = kTopOfOne<T> + kTopOfOne<T> / 3 - (1U << kExponentShift<T>) / 15;
  T y = with_top(T(0), kGuess - top(a) / 3);
  const T error = fma(-a * y, y * y, 1);
  y = fma(y * error, horner(error, kThird<T>, T(2.0 / 9), T(14.0 / 81)), y);
  if constexpr (!kIsFloat<T>) y = fma(y * kThird<T>, fma(-a * y, y * y, 1), y);
  const T inverse_square = y * y;
  const T root = a * inverse_square;
  const T size = fma(fma(-root * root, root, a), inverse_square * kThird<T>, root);
  const T result = size * copysign(tiny ? T(0x1p-30) : 1, x);
  return x != 0 && is_finite(x) ? result : with_one_nan(x);
}

/// For a `greater` whose square is far from the ends of the range.
template <class T>
RESIDE_DEVICE T moderate_hypot(T greater, T lesser) {
  const T root = arch::moderate_root(fma(greater, greater, lesser * lesser));
  const Pair<T> square = exact_product(root, root);
  const T rest = fma(lesser, lesser, fma(greater, greater, -square.high)) - square.low;
  return fma(rest, rough_reciprocal(root + root), root);
}

template <class T>
RESIDE_DEVICE T hypot(T x, T y) {
  constexpr i32 kModerate = kBias<T> / 4;
  const bool steep = magnitude(y) > magnitude(x);
  const T lesser = magnitude(steep ? x : y);
  const T greater = magnitude(steep ? y : x);
  if (RESIDE_UNLIKELY(
          !(greater > power_of_two<T>(-kModerate) && x * x + y * y < power_of_two<T>(2 * kModerate)))) {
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
