// Operations whose results IEEE 754 fixes, on AMD GPUs. arch/cuda/math.hpp documents them.
#pragma once

#include <reside/detail/abi/base.hpp>

#define RESIDE_COEFFICIENTS static constexpr

namespace reside::detail::arch {

RESIDE_DEVICE float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
RESIDE_DEVICE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
RESIDE_DEVICE double square_root(double x) { return __builtin_sqrt(x); }
RESIDE_DEVICE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }
RESIDE_DEVICE u32 opaque(u32 word) {
  asm("" : "+v"(word));
  return word;
}

template <class T>
RESIDE_DEVICE T magnitude(T x) {
  return __builtin_elementwise_abs(x);
}
template <class T>
RESIDE_DEVICE T round_even(T x) {
  return __builtin_elementwise_roundeven(x);
}
template <class T>
RESIDE_DEVICE T round_down(T x) {
  return __builtin_elementwise_floor(x);
}
template <class T>
RESIDE_DEVICE T round_up(T x) {
  return __builtin_elementwise_ceil(x);
}
template <class T>
RESIDE_DEVICE T round_inward(T x) {
  return __builtin_elementwise_trunc(x);
}
template <class T>
RESIDE_DEVICE T moderate_reciprocal(T x) {
  return 1 / x;
}
template <class T>
RESIDE_DEVICE T moderate_root(T x) {
  return square_root(x);
}

}  // namespace reside::detail::arch

// HIP compares integers of two types as doubles.
template <class A, class B>
  requires(reside::detail::kInteger<A> && reside::detail::kInteger<B> &&
           !reside::detail::kSame<A, B>)
RESIDE_DEVICE auto min(A a, B b) {
  return min<decltype(a + b)>(decltype(a + b)(a), decltype(a + b)(b));
}

template <class A, class B>
  requires(reside::detail::kInteger<A> && reside::detail::kInteger<B> &&
           !reside::detail::kSame<A, B>)
RESIDE_DEVICE auto max(A a, B b) {
  return max<decltype(a + b)>(decltype(a + b)(a), decltype(a + b)(b));
}
