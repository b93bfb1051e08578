// Gives functions their names from <cmath>: exp, expf and std::exp. It does so for the basic ones.
//
// The functions are static, as arch/cuda/math_names.hpp explains. For hipRTC, the host has renamed
// HIP's.
#pragma once

#include <reside/device/detail/c/libc/math_list.h>

#include <reside/device/detail/math/basic.hpp>

#ifdef __CUDACC_RTC__
#include <reside/device/arch/cuda/math_names.hpp>
#endif

namespace reside::detail::math {

template <class... Arguments>
using Promoted = decltype((0 + ... + Arguments{}));

/// The type in which a call works: that of its widest float, or double if it has only integers.
template <class... Arguments>
  requires((!__is_class(Arguments) && ...) &&
           (kFloat<Promoted<Arguments...>> || kInteger<Promoted<Arguments...>>))
using Real = typename Choose<kSame<Promoted<Arguments...>, float>, float, double>::Type;

/// FP_NAN, FP_INFINITE, FP_ZERO, FP_SUBNORMAL or FP_NORMAL, which are 0 to 4.
template <class T>
RESIDE_DEVICE int classify(T x) {
  const T size = magnitude(flushed(x));
  return is_nan(x) ? 0 : size == infinity<T>() ? 1 : size == 0 ? 2 : size < kLeastNormal<T> ? 3 : 4;
}

}  // namespace reside::detail::math

// RESIDE_MATH_CALL(name, arguments) is the call behind a name.
#define RESIDE_NAME(result, name, parameters, arguments) \
  static RESIDE_DEVICE result name parameters { return RESIDE_MATH_CALL(name, arguments); }
#define RESIDE_NAME_F(result, name, parameters, arguments) \
  static RESIDE_DEVICE result name##f parameters { return RESIDE_MATH_CALL(name, arguments); }

// An integer as the first argument.
#define RESIDE_NAME_INTEGER(result, name, parameters, arguments)             \
  template <class I, class... Rest, class T = reside::detail::math::Real<I>> \
    requires(!reside::detail::kFloat<I>)                                     \
  RESIDE_DEVICE auto name(I first, Rest... rest) {                           \
    return name(static_cast<T>(first), rest...);                             \
  }

/// Two arguments of different types. It goes before RESIDE_NAME_ALL, and wins over its templates.
#define RESIDE_NAME_MIXED(name)                                            \
  template <class A, class B, class T = reside::detail::math::Real<A, B>>  \
  RESIDE_DEVICE T name(A a, B b) {                                         \
    return RESIDE_MATH_CALL(name, (static_cast<T>(a), static_cast<T>(b))); \
  }

#define RESIDE_NAME_STD(result, name, parameters, arguments) using ::name, ::name##f;

// clang-format off
#define RESIDE_NAME_ALL(list)                                                  \
  list(RESIDE_NAME, double) list(RESIDE_NAME, float) list(RESIDE_NAME_F, float) \
  list(RESIDE_NAME_INTEGER, double)                                            \
  namespace std { list(RESIDE_NAME_STD, double) }
// clang-format on

// NOLINTBEGIN(bugprone-std-namespace-modification,misc-unused-using-decls)
#define RESIDE_MATH_CALL(name, arguments) reside::detail::math::name arguments
RESIDE_NAME_MIXED(fmin)
RESIDE_NAME_MIXED(fmax)
RESIDE_NAME_MIXED(copysign)

template <class A, class B, class C, class T = reside::detail::math::Real<A, B, C>>
RESIDE_DEVICE T fma(A a, B b, C c) {
  return reside::detail::math::fma(static_cast<T>(a), b, c);
}

RESIDE_NAME_ALL(RESIDE_BASIC_MATH)
#undef RESIDE_MATH_CALL

// NVRTC's own isnan, isinf, isfinite and signbit win over these for floats and doubles.
#define RESIDE_NAME_TEST(result, name, answer)                               \
  template <class A>                                                         \
  RESIDE_DEVICE result name(A a) {                                           \
    const auto x = static_cast<reside::detail::math::Real<decltype(+a)>>(a); \
    return answer;                                                           \
  }                                                                          \
  namespace std {                                                            \
  using ::name;                                                              \
  }

RESIDE_NAME_TEST(bool, isnan, reside::detail::math::is_nan(x))
RESIDE_NAME_TEST(bool, isinf, reside::detail::math::classify(x) == 1)
RESIDE_NAME_TEST(bool, isfinite, reside::detail::math::is_finite(x))
RESIDE_NAME_TEST(bool, isnormal, reside::detail::math::classify(x) == 4)
RESIDE_NAME_TEST(bool, signbit, reside::detail::math::top(x) >= reside::detail::math::kSignBit)
RESIDE_NAME_TEST(int, fpclassify, reside::detail::math::classify(x))
// NOLINTEND(bugprone-std-namespace-modification,misc-unused-using-decls)
