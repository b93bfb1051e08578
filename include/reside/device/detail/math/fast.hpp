// reside::fast. math.hpp includes this after it has named the ordinary functions.
#pragma once

#include <reside/device/arch/fast_math.hpp>
#include <reside/device/math.hpp>

/// The device's own approximations for floats, whose bits differ from device to device. A double
/// gets the ordinary function.
namespace reside::fast {

#define RESIDE_FAST(name, for_float, for_double)  \
  template <class A>                              \
  RESIDE_DEVICE auto name(A a) {                  \
    const detail::math::Real<decltype(+a)> x = a; \
    if constexpr (sizeof x == sizeof(float)) {    \
      return for_float;                           \
    } else {                                      \
      return for_double;                          \
    }                                             \
  }

RESIDE_FAST(exp, detail::arch::fast_exp2(x* detail::math::kLog2E<float>), ::exp(x))
RESIDE_FAST(exp2, detail::arch::fast_exp2(x), ::exp2(x))
RESIDE_FAST(log, detail::arch::fast_log2(x) * detail::math::kLn2<float>, ::log(x))
RESIDE_FAST(log2, detail::arch::fast_log2(x), ::log2(x))
RESIDE_FAST(log10,
            detail::arch::fast_log2(x) * (detail::math::kLn2<float> * detail::math::kLog10E<float>),
            ::log10(x))
RESIDE_FAST(sin, detail::arch::fast_sin(x), ::sin(x))
RESIDE_FAST(cos, detail::arch::fast_cos(x), ::cos(x))
RESIDE_FAST(tan,
            detail::arch::fast_sin(x) * detail::arch::fast_reciprocal(detail::arch::fast_cos(x)),
            ::tan(x))
RESIDE_FAST(tanh, detail::arch::fast_tanh(x), ::tanh(x))
RESIDE_FAST(rsqrt, detail::arch::fast_inverse_root(x), 1 / ::sqrt(x))
#undef RESIDE_FAST

/// For an x above 0.
template <class A, class B, class T = detail::math::Real<A, B>>
RESIDE_DEVICE T pow(A x, B y) {
  if constexpr (sizeof(T) == sizeof(float)) return fast::exp2(y * fast::log2(static_cast<T>(x)));
  return ::pow(x, y);
}

template <class A, class B, class T = detail::math::Real<A, B>>
RESIDE_DEVICE T divide(A x, B y) {
  if constexpr (sizeof(T) == sizeof(float)) return x * detail::arch::fast_reciprocal(y);
  return static_cast<T>(x) / static_cast<T>(y);
}

}  // namespace reside::fast
