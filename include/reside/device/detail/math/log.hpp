// The logarithms: x is 2^e (1 + f), with a small f.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

/// Gives `logarithm` the e and f of a positive finite x, and answers for any other x itself.
template <class T, class Logarithm>
RESIDE_DEVICE T with_log_parts(T x, Logarithm logarithm) {
  const Unpacked<T> parts = unpack(x, kRootOfHalf<T>);
  const T result = logarithm(static_cast<T>(parts.exponent), parts.fraction - 1);
  if (x > 0 && x < infinity<T>()) return result;
  return x > 0 ? x : x == 0 ? -infinity<T>() : not_a_number<T>();
}

/// e ln 2 + f + f^2 tail + small.
template <class T>
RESIDE_DEVICE T natural_log(T e, T f, T tail, T small) {
  const Pair<T> leading = add_to_multiple(e, kLn2<T>, f);
  return leading.high + fma(f * f, tail, leading.low + fma(e, kLn2Low<T>, small));
}

/// whole + factor * ln(1 + f).
template <class T>
RESIDE_DEVICE T log_in_base(Pair<T> whole, Pair<T> factor, T f) {
  const Pair<T> parabola = add_product(f, f / -2, f);
  const T rest = fma(f * f * f, log_tail(f), parabola.low);
  const Pair<T> leading = add_product(whole.high, parabola.high, factor.high);
  const T small = fma(parabola.high, factor.low, leading.low + whole.low);
  return leading.high + fma(rest, factor.high, small);
}

template <class T>
RESIDE_DEVICE T log(T x) {
  return with_log_parts(x, [](T e, T f) {
    const T tail = fma(log_tail(f), f, -0.5);
    // The float nearest to ln 2 happens to be good to 28 bits.
    if constexpr (kIsFloat<T>) return fma(e, kLn2<T>, fma(f * f, tail, f));
    return natural_log(e, f, tail, T(0));
  });
}

template <class T>
RESIDE_DEVICE T log2(T x) {
  return with_log_parts(
      x, [](T e, T f) { return log_in_base<T>({e, -T(0)}, {kLog2E<T>, kLog2ELow<T>}, f); });
}

template <class T>
RESIDE_DEVICE T log10(T x) {
  return with_log_parts(x, [](T e, T f) {
    return log_in_base<T>({e * kLog10Of2<T>, e * kLog10Of2Low<T>}, {kLog10E<T>, kLog10ELow<T>}, f);
  });
}

/// ln(1 + x) + doublings * ln 2, for a finite x above -1. The f comes from x, since 1 + x has lost
/// bits. That is exact for an f from -1/4 to 1/2.
template <class T>
RESIDE_DEVICE T log_of_one_plus(Pair<T> x, i32 doublings = 0) {
  const i32 e = unpack_normal(1 + x.high, T(0.75)).exponent;
  const T four_scales = power_of_two<T>(2 - e);  // 2^-e itself may not be normal.
  const T f = add_to_exponent(x.high, -e) + fma(four_scales, 0.25, -1);
  const T slope = four_scales * fma(f, -0.1875, 0.25);  // 1 / (1 + x), roughly.
  return natural_log(static_cast<T>(e + doublings), f, log1p_tail(f), x.low * slope);
}

template <class T>
RESIDE_DEVICE T log1p(T x) {
  const T result = copysign(log_of_one_plus(Pair<T>{x, 0}), x);
  if (x > -1 && x < infinity<T>()) return result;
  return x > 0 ? x : x == -1 ? -infinity<T>() : not_a_number<T>();
}

}  // namespace reside::detail::math
