// The rest of <cmath>, with the same bits on every device, and reside::fast. docs/reference/math.md
// is the reference. A program gets this header by naming one of its functions; a header of the
// library that calls one includes it.
#pragma once

#include <reside/device/detail/math/erf.hpp>
#include <reside/device/detail/math/exact.hpp>
#include <reside/device/detail/math/hyperbolic.hpp>
#include <reside/device/detail/math/inverse_trig.hpp>
#include <reside/device/detail/math/names.hpp>
#include <reside/device/detail/math/pow.hpp>
#include <reside/device/detail/math/remainder.hpp>
#include <reside/device/detail/math/roots.hpp>
#include <reside/device/detail/math/trig.hpp>

#define RESIDE_HAS_FURTHER_MATH

#ifdef RESIDE_FTZ
namespace reside::detail::math {

/// The functions work on bits too, which the processor wouldn't flush.
template <class Function>
RESIDE_DEVICE auto flushing(Function function) {
  return [function](auto... arguments) {
    if constexpr (kSame<decltype(function(arguments...)), float>) {
      return flushed(function(flushed(arguments)...));
    } else {
      return function(flushed(arguments)...);
    }
  };
}

}  // namespace reside::detail::math

#define RESIDE_MATH_CALL(name, arguments)                                                    \
  reside::detail::math::flushing([](auto... x) { return reside::detail::math::name(x...); }) \
      arguments
#else
#define RESIDE_MATH_CALL(name, arguments) reside::detail::math::name arguments
#endif

// NOLINTBEGIN(bugprone-std-namespace-modification,misc-unused-using-decls)
RESIDE_NAME_MIXED(pow)
RESIDE_NAME_MIXED(atan2)
RESIDE_NAME_MIXED(hypot)
RESIDE_NAME_MIXED(fmod)
RESIDE_NAME_MIXED(remainder)
RESIDE_NAME_MIXED(fdim)
RESIDE_NAME_MIXED(nextafter)

// NVRTC has these two overloads, which would win over the template.
static RESIDE_DEVICE float pow(float x, int n) { return pow<float, int>(x, n); }
static RESIDE_DEVICE double pow(double x, int n) { return pow<double, int>(x, n); }

RESIDE_NAME_ALL(RESIDE_FURTHER_MATH)
#undef RESIDE_MATH_CALL
// NOLINTEND(bugprone-std-namespace-modification,misc-unused-using-decls)

#include <reside/device/detail/math/fast.hpp>
