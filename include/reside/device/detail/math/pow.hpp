// pow: e^(y ln x), where the product magnifies the logarithm's error up to 745 times.
#pragma once

#include <reside/device/detail/math/exp.hpp>

namespace reside::detail::math {

/// ln(x) / 2 with about 12 bits to spare, for a positive finite x. With x = 2^e m, it is
/// e ln(2) / 2 + atanh s, where s = (m - 1) / (m + 1).
template <class T>
RESIDE_DEVICE Pair<T> precise_half_log(T x) {
  const Unpacked<T> parts = unpack(x, kRootOfHalf<T>);
  const T f = parts.fraction - 1;
  const T inverse = arch::moderate_reciprocal(parts.fraction + 1);
  const T s = f * inverse;
  const T s_low = inverse * fma(-s, f, fma(s, -2, f));

  const Pair<T> square = exact_product(s, s);
  const Pair<T> cube = exact_product(square.high, s);
  const T tail = atanh_tail(square.high);
  const Pair<T> factor = add_product(kThird<T>, square.high, tail);
  const Pair<T> series = add_product(s, cube.high, factor.high);
  T low = fma(s_low, fma(square.high, square.high, square.high), s_low);
  low = fma(fma(square.low, s, cube.low), factor.high, low);
  low = fma(cube.high, fma(square.low, tail, factor.low + kThirdLow<T>), low) + series.low;

  const auto e = static_cast<T>(parts.exponent);
  const Pair<T> sum = add_to_multiple(e, kLn2<T> / 2, series.high);
  return {sum.high, sum.low + fma(e, kLn2Low<T> / 2, low)};
}

template <class T>
RESIDE_DEVICE T pow(T x, T y) {
  if (y == 2) return with_one_nan(x * x);
  const T base = magnitude(x);
  const Pair<T> half_log = precise_half_log(base);
  const Pair<T> product = exact_product(half_log.high, 2 * y);
  const Exponential<T> e =
      precise_exp(Pair<T>{product.high, fma(half_log.low, 2 * y, product.low)});
  const T near_one = e.high + e.low;
  if (RESIDE_UNLIKELY(
          !(x > 0 && x < infinity<T>() && magnitude(product.high) < kSafeExponent<T> * kLn2<T>))) {
    if (x == 1 || y == 0) return 1;
    const bool whole = arch::round_even(y) == y;
    const bool odd = whole && arch::round_even(y / 2) != y / 2;
    if (is_nan(x) || is_nan(y) || (x < 0 && is_finite(x) && !whole)) return not_a_number<T>();
    T size = (base < 1) == (y < 0) ? infinity<T>() : 0;
    if (base == 1) {
      size = 1;
    } else if (base != 0 && is_finite(base)) {
      size = scale_exponential(near_one, e.n, product.high, kLn2<T>);
    }
    return odd ? copysign(size, x) : size;
  }
  return add_to_exponent(near_one, e.n);
}

}  // namespace reside::detail::math
