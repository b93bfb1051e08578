// What a program gets from <cmath> and the like. It has no other standard library.
#pragma once

#include <reside/device/c_names.hpp>

// NOLINTBEGIN(bugprone-std-namespace-modification,misc-unused-using-decls)
namespace std {
using ::fmin, ::fmax, ::fmod, ::copysign, ::pow, ::atan2, ::hypot, ::fma, ::ldexp;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::intptr_t, ::uintptr_t, ::size_t, ::ptrdiff_t;
using ::isnan, ::isinf, ::isfinite, ::signbit, ::abs;
using ::log, ::log2, ::log10, ::log1p, ::sin, ::cos, ::tan, ::asin, ::acos, ::atan, ::sinh, ::cosh,
    ::tanh;
using ::printf, ::memcpy, ::memset;
using ::sqrt, ::fabs, ::floor, ::ceil, ::trunc, ::round, ::rint, ::cbrt, ::erf, ::exp, ::exp2,
    ::expm1;
}  // namespace std
// NOLINTEND(bugprone-std-namespace-modification,misc-unused-using-decls)
