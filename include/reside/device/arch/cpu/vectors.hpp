// The processor's widest vectors, and the operations that GNU's vector extension lacks.
#pragma once

#include <reside/device/arch/cpu/math.hpp>

/// A call would pass its vectors through memory.
#define RESIDE_LANEWISE __attribute__((always_inline)) inline

/// As on a GPU, an array stays in registers only if the loops over it are unrolled. Code without
/// vectors gains too little from that for the time that it takes to compile.
#undef RESIDE_UNROLL
#define RESIDE_UNROLL _Pragma("GCC unroll 16")
#define RESIDE_ROLLED _Pragma("GCC unroll 1")

/// Before a loop in which no iteration reads what another writes.
#ifdef __clang__
#define RESIDE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define RESIDE_INDEPENDENT _Pragma("omp simd")
#endif

namespace reside::detail::arch {

#ifdef __AVX512DQ__
constexpr u32 kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr u32 kVectorBytes = 32;
#else
constexpr u32 kVectorBytes = 16;
#endif

template <class T, u32 N>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC would drop the attribute.
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};

template <class T, u32 N = kVectorBytes / sizeof(T)>
using Vector = typename VectorOf<T, N>::Type;

/// A bit for each element of a comparison's result.
template <class V>
RESIDE_LANEWISE u32 true_elements(V truths) {
  [[maybe_unused]] constexpr bool kWide = sizeof(truths[0]) == 8;
#ifdef __AVX512DQ__
  return kWide ? __builtin_ia32_cvtq2mask512(reinterpret_cast<Vector<i64>>(truths))
               : __builtin_ia32_cvtd2mask512(reinterpret_cast<Vector<i32>>(truths));
#elif defined(__AVX2__)
  return kWide ? __builtin_ia32_movmskpd256(reinterpret_cast<Vector<double>>(truths))
               : __builtin_ia32_movmskps256(reinterpret_cast<Vector<float>>(truths));
#elif defined(__SSE2__)
  return kWide ? __builtin_ia32_movmskpd(reinterpret_cast<Vector<double>>(truths))
               : __builtin_ia32_movmskps(reinterpret_cast<Vector<float>>(truths));
#else
  u32 bits = 0;
  for (u32 i = 0; i < sizeof(V) / sizeof(truths[0]); ++i) bits |= (truths[i] & 1U) << i;
  return bits;
#endif
}

template <class V>
RESIDE_LANEWISE bool is_zero(V bits) {
  const auto words = reinterpret_cast<Vector<i32>>(bits);
#ifdef __AVX512DQ__
  constexpr int kNotEqual = 4;
  return __builtin_ia32_cmpd512_mask(words, Vector<i32>{}, kNotEqual, 0xffff) == 0;
#else
  return true_elements(words == 0) == (1U << kVectorBytes / 4) - 1;
#endif
}

/// arch/cpu/math.hpp says why the compiler doesn't know of the instruction.
template <class V>
RESIDE_LANEWISE V fused_elements(V a, V b, V c) {
#ifdef RESIDE_X86_FMA
  if constexpr (sizeof(c[0]) == 8) {
    __asm__("vfmadd231pd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
  } else {
    __asm__("vfmadd231ps %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
  }
#else
  for (u32 i = 0; i < sizeof(V) / sizeof(c[0]); ++i) c[i] = fused(a[i], b[i], c[i]);
#endif
  return c;
}

}  // namespace reside::detail::arch
