// What CUDA declares for every kernel, for programs on the CPU.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own spellings.
#define __device__
#define __host__
#define __forceinline__ inline
// NOLINTEND(bugprone-reserved-identifier)

// The C library's double and float functions, and C++'s overload for float.
#define RESIDE_UNARY(name)                  \
  extern "C" double name(double) noexcept;  \
  extern "C" float name##f(float) noexcept; \
  inline float name(float x) { return name##f(x); }
#define RESIDE_BINARY(name)                        \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept; \
  inline float name(float x, float y) { return name##f(x, y); }

// clang-format off
RESIDE_MATH_FUNCTIONS(RESIDE_UNARY, RESIDE_BINARY)
#undef RESIDE_UNARY
#undef RESIDE_BINARY

extern "C" double fma(double, double, double) noexcept;
// clang-format on
extern "C" float fmaf(float, float, float) noexcept;
extern "C" double ldexp(double, int) noexcept;
extern "C" float ldexpf(float, int) noexcept;
extern "C" void* memcpy(void*, const void*, reside::detail::usize) noexcept;
extern "C" void* memset(void*, int, reside::detail::usize) noexcept;

inline float fma(float x, float y, float z) { return fmaf(x, y, z); }

template <class T>
bool isnan(T x) {
  return __builtin_isnan(x);
}
template <class T>
bool isinf(T x) {
  return __builtin_isinf(x);
}
template <class T>
bool isfinite(T x) {
  return __builtin_isfinite(x);
}
template <class T>
bool signbit(T x) {
  return __builtin_signbit(x);
}
template <class T>
T abs(T x) {
  if constexpr (reside::detail::kFloat<T>) return fabs(x);
  return x < 0 ? -x : x;
}

// As in CUDA, these pass over a NaN.
template <class A, class B>
auto min(A a, B b) {
  using T = decltype(a + b);
  if constexpr (reside::detail::kFloat<T>) {
    return fmin(T(a), T(b));
  } else {
    return T(b) < T(a) ? T(b) : T(a);
  }
}
template <class A, class B>
auto max(A a, B b) {
  using T = decltype(a + b);
  if constexpr (reside::detail::kFloat<T>) {
    return fmax(T(a), T(b));
  } else {
    return T(b) > T(a) ? T(b) : T(a);
  }
}
