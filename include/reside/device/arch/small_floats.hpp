// Conversions between float and the 16-bit formats: one instruction where a GPU has it, and
// integer arithmetic elsewhere, which no float mode can change.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail::arch {

constexpr unsigned short kSmallNan = 0x7fff;
constexpr u32 kFloatInfinity = 0x7f800000;

#ifdef __CUDA_ARCH__
RESIDE_ANYWHERE u32 float_bits(float value) { return __float_as_uint(value); }
RESIDE_ANYWHERE float float_from(u32 bits) { return __uint_as_float(bits); }
#else
RESIDE_ANYWHERE u32 float_bits(float value) { return __builtin_bit_cast(u32, value); }
RESIDE_ANYWHERE float float_from(u32 bits) { return __builtin_bit_cast(float, bits); }
#endif

/// bits / 2^shift, to the nearest, ties to even.
RESIDE_ANYWHERE u32 shift_rounding(u32 bits, u32 shift) {
  return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

struct Bf16Format {
  static RESIDE_ANYWHERE float widen(unsigned short bits) { return float_from(u32{bits} << 16); }

  static RESIDE_ANYWHERE unsigned short narrow(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    unsigned short bits = 0;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    const u32 bits = float_bits(value);
    return (bits & 0x7fffffff) > kFloatInfinity ? kSmallNan : shift_rounding(bits, 16);
#endif
  }
};

/// A NaN widens to 0x7fffffff.
struct HalfFormat {
#ifdef __CUDA_ARCH__
  static RESIDE_ANYWHERE float widen(unsigned short bits) {
    float value = 0;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }

  static RESIDE_ANYWHERE unsigned short narrow(float value) {
    unsigned short bits = 0;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
#else
  static constexpr u32 kInfinity = 0x7c00;
  static constexpr u32 kLeastNormal = 0x400;
  static constexpr u32 kBiasGap = (127 - 15) << 23;
  static constexpr u32 kExtraBits = 13;

  static RESIDE_ANYWHERE float widen(unsigned short bits) {
    const u32 size = bits & 0x7fff;
    if (size > kInfinity) return float_from(0x7fffffff);
    const u32 wide = size == kInfinity     ? kFloatInfinity
                     : size < kLeastNormal ? float_bits(static_cast<float>(size) * 0x1p-24F)
                                           : (size << kExtraBits) + kBiasGap;
    return float_from((bits & 0x8000U) << 16 | wide);
  }

  static RESIDE_ANYWHERE unsigned short narrow(float value) {
    const u32 size = float_bits(value) & 0x7fffffff;
    if (size > kFloatInfinity) return kSmallNan;
    const u32 leading_one = 1U << 23;
    const u32 normal = shift_rounding(size - kBiasGap, kExtraBits);
    const u32 lost_bits = size < 101 * leading_one ? 25 : 126 - size / leading_one;
    const u32 small = size >= kBiasGap + leading_one
                          ? (normal < kInfinity ? normal : kInfinity)
                          : shift_rounding(size % leading_one + leading_one, lost_bits);
    return (float_bits(value) >> 16 & 0x8000) | small;
  }
#endif
};

}  // namespace reside::detail::arch
