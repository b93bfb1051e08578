// Each device's own approximations, for reside::fast. On a GPU they take subnormals as zeros.
#pragma once

#include <reside/device/arch/math.hpp>

namespace reside::detail::arch {

#ifdef __CUDACC__

RESIDE_PTX_FUNCTION(float, fast_exp2, "ex2.approx.ftz.f32", "f")
RESIDE_PTX_FUNCTION(float, fast_log2, "lg2.approx.ftz.f32", "f")
RESIDE_PTX_FUNCTION(float, fast_sin, "sin.approx.ftz.f32", "f")
RESIDE_PTX_FUNCTION(float, fast_cos, "cos.approx.ftz.f32", "f")
RESIDE_DEVICE float fast_reciprocal(float x) { return estimate_reciprocal(x); }
RESIDE_DEVICE float fast_inverse_root(float x) { return estimate_inverse_root(x); }

#elif defined(__HIPCC_RTC__)

RESIDE_DEVICE float fast_exp2(float x) { return __builtin_amdgcn_exp2f(x); }
RESIDE_DEVICE float fast_log2(float x) { return __builtin_amdgcn_logf(x); }
RESIDE_DEVICE float fast_sin(float x) { return __ocml_native_sin_f32(x); }
RESIDE_DEVICE float fast_cos(float x) { return __ocml_native_cos_f32(x); }
RESIDE_DEVICE float fast_reciprocal(float x) { return __builtin_amdgcn_rcpf(x); }
RESIDE_DEVICE float fast_inverse_root(float x) { return __builtin_amdgcn_rsqf(x); }

#else

inline float fast_exp2(float x) { return __builtin_exp2f(x); }
inline float fast_log2(float x) { return __builtin_log2f(x); }
inline float fast_sin(float x) { return __builtin_sinf(x); }
inline float fast_cos(float x) { return __builtin_cosf(x); }
inline float fast_reciprocal(float x) { return 1 / x; }
inline float fast_inverse_root(float x) { return 1 / __builtin_sqrtf(x); }

#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 750
RESIDE_PTX_FUNCTION(float, fast_tanh, "tanh.approx.f32", "f")
#else
RESIDE_DEVICE float fast_tanh(float x) {
  constexpr float kTwoLog2E = 2.88539008F;
  return 1 - 2 * fast_reciprocal(fast_exp2(kTwoLog2E * x) + 1);
}
#endif

}  // namespace reside::detail::arch
