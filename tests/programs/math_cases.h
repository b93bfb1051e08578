// Calls to every function of <math.h>, on x and y of the type T, for C, C++ and the host's
// reference. F(exp) is the name of the function for T. An int n and a T called t take further
// results.
#pragma once

// clang-format off
#define UNARY_APPROXIMATIONS(X)                                                                  \
  X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) X(sin) X(cos) X(tan) X(asin) X(acos)  \
  X(atan) X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh) X(erf) X(erfc) X(cbrt) X(sqrt)

#define BINARY_APPROXIMATIONS(X) X(pow) X(atan2) X(hypot)

/// A power for ldexp, which reaches past both ends of the range.
#define POWER(y) ((y) > -1000 && (y) < 1000 ? (int)((y) * (T)3.5) : 0)

/// x, where it is certain to fit a long.
#define FITTING(x) ((x) > (T)-9e18 && (x) < (T)9e18 ? (x) : 0)

#define EXACT_CALLS(X)                                                                           \
  X(F(floor)(x)) X(F(ceil)(x)) X(F(trunc)(x)) X(F(round)(x)) X(F(rint)(x)) X(F(nearbyint)(x))    \
  X(F(fmod)(x, y)) X(F(remainder)(x, y)) X(F(remquo)(x, y, &n))                                  \
  X((t = F(remquo)(x, y, &n), isnan(t) ? 0 : n % 8)) X(F(fdim)(x, y)) X(F(nextafter)(x, y))      \
  X(F(ldexp)(x, POWER(y))) X(F(scalbn)(x, POWER(y))) X(F(scalbln)(x, POWER(y) * (1L << 40)))     \
  X(F(frexp)(x, &n)) X((F(frexp)(x, &n), n)) X(F(modf)(x, &t)) X((F(modf)(x, &t), t))            \
  X(F(logb)(x)) X(isnan(x) ? 0 : F(ilogb)(x)) X(F(lrint)(FITTING(x))) X(F(llrint)(FITTING(x)))   \
  X(F(lround)(FITTING(x))) X(F(llround)(FITTING(x))) X(fpclassify(x))                            \
  X(isnan(x) + 2 * isinf(x) + 4 * isfinite(x) + 8 * isnormal(x) + 16 * signbit(x))

/// The C library leaves something about these open, so the test has rules of its own.
#define SETTLED_CALLS(X)                                                                         \
  X(F(fabs)(x)) X(F(copysign)(x, y)) X(F(fmin)(x, y)) X(F(fmax)(x, y))                           \
  X((F(sincos)(x, &t, &y), t)) X((F(sincos)(x, &y, &t), t))

#define UNARY_CASE(name) CASE(F(name)(x))
#define BINARY_CASE(name) CASE(F(name)(x, y))
#define CASE(...) if (call == number++) return (T)(__VA_ARGS__);

/// The body of a function of `unsigned call`, x and y, which numbers the calls in the order above.
#define MAKE_CALL                                                                                \
  unsigned number = 0;                                                                           \
  int n = 0;                                                                                     \
  T t = 0;                                                                                       \
  UNARY_APPROXIMATIONS(UNARY_CASE) BINARY_APPROXIMATIONS(BINARY_CASE)                            \
  EXACT_CALLS(CASE) SETTLED_CALLS(CASE)                                                          \
  return 0;
// clang-format on
