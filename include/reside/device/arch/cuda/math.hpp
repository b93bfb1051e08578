// Operations whose results IEEE 754 fixes, on NVIDIA GPUs. Which NaN they give is the device's
// choice.
#pragma once

#include <reside/detail/abi/base.hpp>

#ifdef RESIDE_FTZ
#define RESIDE_PTX_F32 ".ftz.f32"
#else
#define RESIDE_PTX_F32 ".f32"
#endif

/// For a table of doubles. One instruction reads a double from constant memory, where a literal
/// takes two. Without `used`, the optimiser would turn them back into literals.
#define RESIDE_COEFFICIENTS static __attribute__((used)) __constant__

/// Defines a function of one number as an instruction.
#define RESIDE_PTX_FUNCTION(T, name, instruction, constraint) \
  RESIDE_DEVICE T name(T x) {                                 \
    asm(instruction " %0, %0;" : "+" constraint(x));          \
    return x;                                                 \
  }

namespace reside::detail::arch {

RESIDE_DEVICE float fused(float a, float b, float c) { return __fmaf_rn(a, b, c); }
RESIDE_DEVICE double fused(double a, double b, double c) { return __fma_rn(a, b, c); }
RESIDE_DEVICE double square_root(double x) { return __dsqrt_rn(x); }
RESIDE_DEVICE u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }

// |x| as an operand of arithmetic, where it costs nothing.
RESIDE_PTX_FUNCTION(float, magnitude, "abs" RESIDE_PTX_F32, "f")
RESIDE_PTX_FUNCTION(double, magnitude, "abs.f64", "d")

RESIDE_PTX_FUNCTION(float, round_even, "cvt.rni" RESIDE_PTX_F32 ".f32", "f")
RESIDE_PTX_FUNCTION(float, round_down, "cvt.rmi" RESIDE_PTX_F32 ".f32", "f")
RESIDE_PTX_FUNCTION(float, round_up, "cvt.rpi" RESIDE_PTX_F32 ".f32", "f")
RESIDE_PTX_FUNCTION(float, round_inward, "cvt.rzi" RESIDE_PTX_F32 ".f32", "f")
RESIDE_PTX_FUNCTION(double, round_even, "cvt.rni.f64.f64", "d")
RESIDE_PTX_FUNCTION(double, round_down, "cvt.rmi.f64.f64", "d")
RESIDE_PTX_FUNCTION(double, round_up, "cvt.rpi.f64.f64", "d")
RESIDE_PTX_FUNCTION(double, round_inward, "cvt.rzi.f64.f64", "d")

// Hides that a word is a float's, so that work on its sign doesn't become arithmetic, which would
// change a NaN or flush a subnormal.
RESIDE_PTX_FUNCTION(u32, opaque, "mov.b32", "r")

// Only these two differ from device to device. The functions below round them correctly.
RESIDE_PTX_FUNCTION(float, estimate_reciprocal, "rcp.approx.ftz.f32", "f")
RESIDE_PTX_FUNCTION(float, estimate_inverse_root, "rsqrt.approx.ftz.f32", "f")

/// 1 / x, for a float from 2^-100 to 2^100 in size. These are the steps that the assembler makes of
/// rcp.rn, without its branch for the other floats.
RESIDE_DEVICE float moderate_reciprocal(float x) {
  const float estimate = estimate_reciprocal(x);
  return fused(estimate, fused(-x, estimate, 1.0F), estimate);
}
RESIDE_DEVICE double moderate_reciprocal(double x) { return __drcp_rn(x); }

/// The same for sqrt.rn.
RESIDE_DEVICE float moderate_root(float x) {
  const float inverse = estimate_inverse_root(x);
  const float root = x * inverse;
  return fused(fused(-root, root, x), 0.5F * inverse, root);
}
RESIDE_DEVICE double moderate_root(double x) { return __dsqrt_rn(x); }

}  // namespace reside::detail::arch

// These instructions are just what detail/math/ asks of the templates with their names.
namespace reside::detail::math {

RESIDE_DEVICE float fmin(float a, float b) {
  asm("min" RESIDE_PTX_F32 " %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
RESIDE_DEVICE float fmax(float a, float b) {
  asm("max" RESIDE_PTX_F32 " %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

RESIDE_DEVICE float shifted_down(float a, float b, float shifter) {
  return __fmaf_rd(a, b, shifter);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 860
RESIDE_DEVICE float clamped(float x, float limit) {
  asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(limit));
  return x;
}
#endif

}  // namespace reside::detail::math
