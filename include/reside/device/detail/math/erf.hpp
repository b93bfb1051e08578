// erf and erfc.
#pragma once

#include <reside/device/detail/math/erfc_pieces.hpp>
#include <reside/device/detail/math/exp.hpp>

namespace reside::detail::math {

template <class T>
RESIDE_DEVICE T erf(T x) {
  constexpr T kSplit = 0.875;
  constexpr T kSaturated = kIsFloat<T> ? 4 : 6;
  return saturating_odd(x, kSaturated, [](T a) {
    T size = fma(a, erf_tail(a * a), a);
    if (a > kSplit) {
      const T exponent = erf_exponent(a - kSplit);
      const Whole<T> n = nearest_whole(exponent);
      const T r = exponent - n.value;
      size = fma(-fma(exp2_tail(r), r, 1), power_of_two<T>(n.bits - 2), 1);
    }
    return size;
  });
}

/// e^(h(a) - a^2) with a = |x|, where h is smooth enough for short polynomials.
template <class T>
RESIDE_DEVICE T erfc(T x) {
  constexpr T kUnderflows = kIsFloat<T> ? 10.5 : 27.5;
  constexpr u32 kDegree = kIsFloat<T> ? 6 : 13;
  constexpr u32 kPieceShift = kExponentShift<T> - 2;
  const T a = magnitude(x) < kUnderflows ? magnitude(x) : kUnderflows;
  const u32 quarter = top(1 + a) >> kPieceShift;
  const T* terms = erfc_piece(x, quarter - (kTopOfOne<T> >> kPieceShift));
  const T d = a - (with_top(T(0), (2 * quarter + 1) << (kPieceShift - 1)) - 1);
  T slope = terms[kDegree + 1];
  RESIDE_UNROLL
  for (u32 i = kDegree; i > 1; --i) slope = fma(slope, d, terms[i]);

  const Pair<T> h = add_product(terms[0], slope, d);
  const Pair<T> square = exact_product(a, a);
  const Pair<T> sum = exact_sum(h.high, -square.high);
  const Exponential<T> e =
      precise_exp(Pair<T>{sum.high, (h.low + terms[1]) + (sum.low - square.low)});
  const T size = scaled(e.high + e.low, e.n);
  return x >= 0 ? size : x < 0 ? 2 - size : not_a_number<T>();
}

}  // namespace reside::detail::math
