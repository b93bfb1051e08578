// sinh, cosh, tanh and their inverses.
#pragma once

#include <reside/device/detail/math/exp.hpp>
#include <reside/device/detail/math/log.hpp>

namespace reside::detail::math {

/// (e^x + sign e^-x) / 2, by the addition theorem on |x| = n ln 2 + r.
template <class T>
RESIDE_DEVICE T half_exp_sum(T x, T sign) {
  const T a = magnitude(x);
  const u32 negative = sign < 0 ? top(x) : 0;
  if (RESIDE_UNLIKELY(!(a < kSafeExponent<T> * kLn2<T>)))
    return with_one_nan(flip_sign(shifted_exp(a, -1U), negative));
  const Whole<T> n = nearest_whole(a, kLog2E<T>);
  const Pair<T> r = add_product(fma(n.value, -kLn2<T>, a), n.value, -kLn2Low<T>);
  const T rising = power_of_two<T>(n.bits - 1);
  const T falling = sign * power_of_two<T>(-n.bits - 1);
  const Pair<T> value = ordered_sum(rising, falling);
  const Pair<T> slope = ordered_sum(rising, -falling);
  const T z = r.high * r.high;
  const T curve = fma(slope.high * r.high, sinh_tail(z), value.high * cosh_tail(z));
  const Pair<T> linear = add_product(value.high, slope.high, r.high);
  T small = fma(slope.low, r.high, value.low) + linear.low;
  if (sign < 0) small = fma(slope.high, r.low, small);  // Only sinh can be as small as r.
  return flip_sign(linear.high + fma(z, curve, small), negative);
}

template <class T>
RESIDE_DEVICE T cosh(T x) {
  return half_exp_sum(x, T(1));
}

template <class T>
RESIDE_DEVICE T sinh(T x) {
  return half_exp_sum(x, T(-1));
}

/// With |x| = n ln(2) / 2 + r, t = tanh r and h = (2^n - 1) / 2, it is 1 - (1 - t) / (1 + h + h t).
/// One step of Newton's method then restores the bits that this loses. The n is rounded down, so
/// that t is not negative and nothing cancels.
template <class T>
RESIDE_DEVICE T tanh(T x) {
  constexpr T kSaturated = kIsFloat<T> ? 10 : 20;
  return saturating_odd(x, kSaturated, [](T a) {
    const Whole<T> n = unshifted(shifted_down(a, 2 * kLog2E<T>, kShifter<T>));
    const T r = fma(n.value, -kLn2<T> / 2, a);
    const T z = r * r;
    const T t = kIsFloat<T> ? fma(r * z, tanh_tail(z), r)
                            : r + fma(r * z, tanh_tail(z), n.value * (-kLn2Low<T> / 2));
    const T h = power_of_two<T>(n.bits - 1) - T(0.5);
    const T inverse = arch::moderate_reciprocal(fma(h, t, h + 1));
    const T q = 1 - fma(-t, inverse, inverse);
    const T w = fma(-q, h, h);
    return fma(fma(w, t, (w - q) + t), inverse, q);
  });
}

/// Above this, x^2 + 1 is x^2 to within an ulp. Below its reciprocal, it is 1.
template <class T>
constexpr T kSquareDominates = kIsFloat<T> ? 0x1p12 : 0x1p26;

/// ln(a + root), where a + root - 1 is `sum` plus the root's low part.
template <class T>
RESIDE_DEVICE T log_of_sum_with_root(T a, Pair<T> root, Pair<T> sum) {
  const bool large = a >= kSquareDominates<T>;
  return log_of_one_plus(Pair<T>{large ? a - 1 : sum.high, large ? 0 : sum.low + root.low},
                         large ? 1 : 0);
}

template <class T>
RESIDE_DEVICE T asinh(T x) {
  const T a = magnitude(x);
  const Pair<T> root = root_of(add_product(T(1), a, a));
  const T result = flip_sign(log_of_sum_with_root(a, root, ordered_sum(a, root.high - 1)), top(x));
  return a > 1 / kSquareDominates<T> && is_finite(x) ? result : with_one_nan(x);
}

template <class T>
RESIDE_DEVICE T acosh(T x) {
  const T excess = x - 1;
  const Pair<T> root = root_of(add_product(2 * excess, excess, excess));
  const T result = log_of_sum_with_root(x, root, ordered_sum(root.high, excess));
  if (x > 1 && is_finite(x)) return result;
  return x > 1 ? x : x == 1 ? 0 : not_a_number<T>();
}

/// ln(1 + 2a / (1 - a)) / 2.
template <class T>
RESIDE_DEVICE T atanh(T x) {
  const T a = magnitude(x);
  const Pair<T> below = ordered_sum(T(1), -a);
  const T inverse = arch::moderate_reciprocal(below.high);
  const T ratio = 2 * a * inverse;
  const T rest = fma(-ratio, below.low, fma(-ratio, below.high, 2 * a));
  const T size = log_of_one_plus(Pair<T>{ratio, rest * inverse}) / 2;
  const T result = flip_sign(a == 1 ? infinity<T>() : size, top(x));
  return a <= 1 ? result : not_a_number<T>();
}

}  // namespace reside::detail::math
