// The functions of <math.h>, as lists for macros. C, C++ and the host all read them.
//
// A list calls X(result, name, (parameters), (arguments)) for each function, with T as float or
// double.
#pragma once

#define RESIDE_UNARY(X, T, name) X(T, name, (T mesh_x), (mesh_x))
#define RESIDE_BINARY(X, T, name) X(T, name, (T mesh_x, T mesh_y), (mesh_x, mesh_y))

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
// clang-format off

/// Every program has these.
#define RESIDE_BASIC_MATH(X, T)                                                                   \
  RESIDE_UNARY(X, T, sqrt) RESIDE_UNARY(X, T, fabs) RESIDE_UNARY(X, T, floor)                     \
  RESIDE_UNARY(X, T, ceil) RESIDE_UNARY(X, T, trunc) RESIDE_UNARY(X, T, round)                    \
  RESIDE_UNARY(X, T, rint) RESIDE_BINARY(X, T, fmin) RESIDE_BINARY(X, T, fmax)                    \
  RESIDE_BINARY(X, T, copysign)                                                                   \
  X(T, fma, (T mesh_x, T mesh_y, T mesh_z), (mesh_x, mesh_y, mesh_z))

/// <reside/device/math.hpp> has these, and is compiled only for a program that names one.
#define RESIDE_FURTHER_MATH(X, T)                                                                 \
  RESIDE_UNARY(X, T, exp) RESIDE_UNARY(X, T, exp2) RESIDE_UNARY(X, T, expm1)                      \
  RESIDE_UNARY(X, T, log) RESIDE_UNARY(X, T, log2) RESIDE_UNARY(X, T, log10)                      \
  RESIDE_UNARY(X, T, log1p) RESIDE_UNARY(X, T, sin) RESIDE_UNARY(X, T, cos)                       \
  RESIDE_UNARY(X, T, tan) RESIDE_UNARY(X, T, asin) RESIDE_UNARY(X, T, acos)                       \
  RESIDE_UNARY(X, T, atan) RESIDE_UNARY(X, T, sinh) RESIDE_UNARY(X, T, cosh)                      \
  RESIDE_UNARY(X, T, tanh) RESIDE_UNARY(X, T, asinh) RESIDE_UNARY(X, T, acosh)                    \
  RESIDE_UNARY(X, T, atanh) RESIDE_UNARY(X, T, erf) RESIDE_UNARY(X, T, erfc)                      \
  RESIDE_UNARY(X, T, cbrt) RESIDE_UNARY(X, T, logb) RESIDE_UNARY(X, T, nearbyint)                 \
  RESIDE_BINARY(X, T, pow) RESIDE_BINARY(X, T, atan2) RESIDE_BINARY(X, T, hypot)                  \
  RESIDE_BINARY(X, T, fmod) RESIDE_BINARY(X, T, remainder) RESIDE_BINARY(X, T, fdim)              \
  RESIDE_BINARY(X, T, nextafter) X(T, ldexp, (T mesh_x, int mesh_n), (mesh_x, mesh_n))            \
  X(T, scalbn, (T mesh_x, int mesh_n), (mesh_x, mesh_n))                                          \
  X(T, scalbln, (T mesh_x, long mesh_n), (mesh_x, mesh_n))                                        \
  X(T, frexp, (T mesh_x, int* mesh_n), (mesh_x, mesh_n))                                          \
  X(T, modf, (T mesh_x, T* mesh_y), (mesh_x, mesh_y))                                             \
  X(T, remquo, (T mesh_x, T mesh_y, int* mesh_n), (mesh_x, mesh_y, mesh_n))                       \
  X(void, sincos, (T mesh_x, T* mesh_y, T* mesh_z), (mesh_x, mesh_y, mesh_z))                     \
  X(int, ilogb, (T mesh_x), (mesh_x)) X(long, lrint, (T mesh_x), (mesh_x))                        \
  X(long, lround, (T mesh_x), (mesh_x)) X(long long, llrint, (T mesh_x), (mesh_x))                \
  X(long long, llround, (T mesh_x), (mesh_x))

/// CUDA, HIP or the C library has these, each with bits of its own. No program may call them.
#define RESIDE_REFUSED_MATH(X, T)                                                                 \
  RESIDE_UNARY(X, T, lgamma) RESIDE_UNARY(X, T, tgamma) RESIDE_UNARY(X, T, exp10)                 \
  RESIDE_UNARY(X, T, rsqrt) RESIDE_UNARY(X, T, rcbrt) RESIDE_UNARY(X, T, sinpi)                   \
  RESIDE_UNARY(X, T, cospi) RESIDE_UNARY(X, T, erfinv) RESIDE_UNARY(X, T, erfcinv)                \
  RESIDE_UNARY(X, T, erfcx) RESIDE_UNARY(X, T, normcdf) RESIDE_UNARY(X, T, normcdfinv)            \
  RESIDE_UNARY(X, T, j0) RESIDE_UNARY(X, T, j1) RESIDE_UNARY(X, T, y0) RESIDE_UNARY(X, T, y1)     \
  RESIDE_UNARY(X, T, cyl_bessel_i0) RESIDE_UNARY(X, T, cyl_bessel_i1) RESIDE_BINARY(X, T, rhypot) \
  RESIDE_BINARY(X, T, fdivide) X(T, jn, (int, T), ()) X(T, yn, (int, T), ())                      \
  X(T, powi, (T, int), ()) X(T, norm, (int, const T*), ()) X(T, rnorm, (int, const T*), ())       \
  X(T, norm3d, (T, T, T), ()) X(T, rnorm3d, (T, T, T), ()) X(T, norm4d, (T, T, T, T), ())         \
  X(T, rnorm4d, (T, T, T, T), ()) X(void, sincospi, (T, T*, T*), ())

/// The same for the intrinsics, which exist only for float, with the suffix f.
#define RESIDE_REFUSED_INTRINSICS(X, T)                                                           \
  RESIDE_UNARY(X, T, __exp) RESIDE_UNARY(X, T, __exp10) RESIDE_UNARY(X, T, __log)                 \
  RESIDE_UNARY(X, T, __log2) RESIDE_UNARY(X, T, __log10) RESIDE_UNARY(X, T, __sin)                \
  RESIDE_UNARY(X, T, __cos) RESIDE_UNARY(X, T, __tan) RESIDE_UNARY(X, T, __tanh)                  \
  RESIDE_BINARY(X, T, __pow) RESIDE_BINARY(X, T, __fdivide) X(void, __sincos, (T, T*, T*), ())

// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
