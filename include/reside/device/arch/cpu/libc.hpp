// What CUDA declares for every kernel, for programs on the CPU. The C library's functions here are
// hidden inside the program, so its C source reaches them through the system's own headers.
#pragma once

#include <reside/device/assertion.hpp>
#include <reside/device/detail/math/basic.hpp>

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own spellings.
#define __device__
#define __host__
#define __forceinline__ inline
// NOLINTEND(bugprone-reserved-identifier)

extern "C" void* memcpy(void*, const void*, reside::detail::usize) noexcept;
extern "C" void* memset(void*, int, reside::detail::usize) noexcept;

// NOLINTBEGIN(misc-definitions-in-headers): a program has one C++ unit.
extern "C" __attribute__((format(printf, 1, 2))) int printf(const char* format, ...) {
  __builtin_va_list arguments;
  __builtin_va_start(arguments, format);
  const int written = reside_services.print(format, arguments);
  __builtin_va_end(arguments);
  return written;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): what the system's assert calls.
extern "C" void __assert_fail(const char* condition, const char* file, unsigned line,
                              const char* /*function*/) {
  reside_assertion_failed(condition, file, line);
}
// NOLINTEND(misc-definitions-in-headers)

template <class T>
T abs(T x) {
  if constexpr (reside::detail::kFloat<T>) return reside::detail::math::fabs(x);
  return x < 0 ? -x : x;
}

// As in CUDA, these pass over a NaN.
template <class A, class B>
auto min(A a, B b) {
  using T = decltype(a + b);
  if constexpr (reside::detail::kFloat<T>) {
    return reside::detail::math::fmin(T(a), T(b));
  } else {
    return T(b) < T(a) ? T(b) : T(a);
  }
}
template <class A, class B>
auto max(A a, B b) {
  using T = decltype(a + b);
  if constexpr (reside::detail::kFloat<T>) {
    return reside::detail::math::fmax(T(a), T(b));
  } else {
    return T(b) > T(a) ? T(b) : T(a);
  }
}
