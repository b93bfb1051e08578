// exp, exp2 and expm1: 2^n e^r, with r at most ln(2) / 2 in size.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

/// Up to this size of n, 2^n e^r is a normal number.
template <class T>
constexpr T kSafeExponent = kBias<T> - 3;

/// near_one * 2^n, where n was rounded from x / unit and means nothing if that is huge or NaN.
template <class T>
RESIDE_DEVICE T scale_exponential(T near_one, u32 n, T x, T unit) {
  if (RESIDE_UNLIKELY(!(magnitude(x) < kSafeExponent<T> * unit))) {
    if (magnitude(x) < T(1.5) * kSafeExponent<T> * unit) return scaled(near_one, n);
    return x < 0 ? 0 : x > 0 ? infinity<T>() : not_a_number<T>();
  }
  return add_to_exponent(near_one, n);
}

/// e^x * 2^shift.
template <class T>
RESIDE_DEVICE T shifted_exp(T x, u32 shift) {
  const Whole<T> n = nearest_whole(x, kLog2E<T>);
  const T r = fma(n.value, -kLn2Low<T>, fma(n.value, -kLn2<T>, x));
  return scale_exponential(fma(fma(exp_tail(r), r, 1), r, 1), n.bits + shift, x, kLn2<T>);
}

template <class T>
RESIDE_DEVICE T exp(T x) {
  return shifted_exp(x, 0);
}

template <class T>
RESIDE_DEVICE T exp2(T x) {
  const Whole<T> n = nearest_whole(x);
  const T r = x - n.value;
  return scale_exponential(fma(exp2_tail(r), r, 1), n.bits, x, T(1));
}

/// (high + low) * 2^n.
template <class T>
struct Exponential {
  T high;
  T low;
  u32 n;
};

/// e^x with about three bits to spare.
template <class T>
RESIDE_DEVICE Exponential<T> precise_exp(Pair<T> x) {
  const Whole<T> n = nearest_whole(x.high, kLog2E<T>);
  const Pair<T> r = ordered_sum(fma(n.value, -kLn2<T>, x.high), fma(n.value, -kLn2Low<T>, x.low));
  const Pair<T> linear = ordered_sum(T(1), r.high);
  const T small = fma(r.low, linear.high, linear.low);
  return {linear.high, fma(r.high * r.high, expm1_tail(r.high), small), n.bits};
}

template <class T>
RESIDE_DEVICE T expm1(T x) {
  const Exponential<T> e = precise_exp(Pair<T>{x, 0});
  if (RESIDE_UNLIKELY(!(magnitude(x) < kSafeExponent<T> * kLn2<T>)))
    return x < 0 ? -1 : scale_exponential(e.high + e.low, e.n, x, kLn2<T>);
  const T scale = power_of_two<T>(e.n);
  const Pair<T> leading = exact_sum(scale * e.high, T(-1));
  return copysign(leading.high + fma(scale, e.low, leading.low), x);
}

}  // namespace reside::detail::math
