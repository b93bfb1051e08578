// The macros of <math.h>, and its functions for C. A C source has this header on the CPU too, in
// place of the system's.
#pragma once

#include <reside/device/detail/c/libc/math_list.h>

#ifdef __cplusplus
#define INFINITY (__builtin_bit_cast(float, 0x7f800000U))
#define NAN (__builtin_bit_cast(float, 0x7fc00000U))
#else
#define INFINITY (__builtin_inff())
#define NAN (__builtin_nanf(""))
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)

#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4
#define FP_ILOGB0 (-0x7fffffff - 1)
#define FP_ILOGBNAN FP_ILOGB0

#if defined(RESIDE_C_DIALECT) || !defined(__cplusplus)
#define nanf(tag) NAN
#define nan(tag) ((double)NAN)
#endif

#ifdef RESIDE_C_DIALECT

// C has no overloads, so these work in double whatever they are given.
#define RESIDE_IN_C(result, name, parameters, arguments) \
  static inline result name parameters { return ::name arguments; }
RESIDE_BASIC_MATH(RESIDE_IN_C, double)
#ifdef RESIDE_HAS_FURTHER_MATH
RESIDE_FURTHER_MATH(RESIDE_IN_C, double)
#endif

#elif !defined(__cplusplus)

// The compiler doesn't take a static function for the C library's, and so won't evaluate it with
// that. A hidden one that c_exports.hpp didn't emit fails to link.
#define RESIDE_IN_C(result, name, parameters, arguments)                  \
  __attribute__((visibility("hidden"))) result mesh_rt_##name parameters; \
  static inline result name parameters { return mesh_rt_##name arguments; }
#define RESIDE_IN_C_F(result, name, parameters, arguments) \
  RESIDE_IN_C(result, name##f, parameters, arguments)
RESIDE_BASIC_MATH(RESIDE_IN_C, double)
RESIDE_BASIC_MATH(RESIDE_IN_C_F, float)
RESIDE_FURTHER_MATH(RESIDE_IN_C, double)
RESIDE_FURTHER_MATH(RESIDE_IN_C_F, float)

#define isnan(x) (__builtin_isnan(x) != 0)
#define isinf(x) (__builtin_isinf(x) != 0)
#define isfinite(x) (__builtin_isfinite(x) != 0)
#define isnormal(x) (__builtin_isnormal(x) != 0)
#define signbit(x) (__builtin_signbit(x) != 0)
#define fpclassify(x) __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL, FP_ZERO, x)

#endif
