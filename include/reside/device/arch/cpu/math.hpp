// Operations whose results IEEE 754 fixes, on the CPU. arch/cuda/math.hpp documents them.
#pragma once

#include <reside/detail/abi/base.hpp>

#define RESIDE_COEFFICIENTS static constexpr

namespace reside::detail::arch {

// RESIDE_X86_FMA says that the processor has the instruction. The compiler isn't told: with -mfma,
// GCC 12 fuses some vector arithmetic in spite of -ffp-contract=off.
#ifdef RESIDE_X86_FMA
inline float fused(float a, float b, float c) {
  __asm__("vfmadd231ss %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
  return c;
}
inline double fused(double a, double b, double c) {
  __asm__("vfmadd231sd %2, %1, %0" : "+x"(c) : "x"(a), "x"(b));
  return c;
}
#elif defined(RESIDE_FTZ)
inline float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
/// The C library must not flush, as arch/cpu/ftz.h explains, and no caller's arithmetic may come
/// between.
RESIDE_COLD double fused(double a, double b, double c) {
  __asm__ volatile("ldmxcsr .Lreside_keep(%%rip)" : "+x"(c));
  c = __builtin_fma(a, b, c);
  __asm__ volatile("ldmxcsr .Lreside_flush(%%rip)" : "+x"(c));
  return c;
}
#else
inline float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
#endif

inline double square_root(double x) { return __builtin_sqrt(x); }
inline u64 multiply_high(u64 a, u64 b) { return static_cast<__uint128_t>(a) * b >> 64; }
inline u32 opaque(u32 word) {
  __asm__("" : "+r"(word));
  return word;
}

inline float magnitude(float x) { return __builtin_fabsf(x); }
inline double magnitude(double x) { return __builtin_fabs(x); }
inline float with_sign(float x, float sign) { return __builtin_copysignf(x, sign); }
inline double with_sign(double x, double sign) { return __builtin_copysign(x, sign); }

// Without SSE4.1 the builtins would call the C library, where the ftz mode flushes doubles too.
template <class T>
T round_even(T x) {
  constexpr T kWhole = sizeof(T) == 4 ? 0x1p23 : 0x1p52;
  return magnitude(x) < kWhole ? with_sign(magnitude(x) + kWhole - kWhole, x) : x;
}
template <class T>
T round_down(T x) {
  const T even = round_even(x);
  return even > x ? even - 1 : even;
}
template <class T>
T round_up(T x) {
  return -round_down(-x);
}
template <class T>
T round_inward(T x) {
  return with_sign(round_down(magnitude(x)), x);
}

template <class T>
T moderate_reciprocal(T x) {
  return 1 / x;
}
template <class T>
T moderate_root(T x) {
  return square_root(x);
}

}  // namespace reside::detail::arch
