// Takes the names of <cmath> away from NVRTC, which declares CUDA's functions by itself.
//
// A static declaration replaces NVRTC's. Its symbol is also a new one, so the optimiser doesn't
// evaluate a call on constants with the host's C library. Calling a function that gets no
// definition later is an error.
#pragma once

#include <reside/device/detail/c/libc/math_list.h>

#define RESIDE_CLAIM(result, name, parameters, arguments) static __device__ result name parameters;
#define RESIDE_CLAIM_F(result, name, parameters, arguments) \
  static __device__ result name##f parameters;
#define RESIDE_CLAIM_ALL(list) \
  list(RESIDE_CLAIM, double) list(RESIDE_CLAIM, float) list(RESIDE_CLAIM_F, float)

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own spellings.
RESIDE_CLAIM_ALL(RESIDE_FURTHER_MATH)
RESIDE_CLAIM_ALL(RESIDE_REFUSED_MATH)
RESIDE_REFUSED_INTRINSICS(RESIDE_CLAIM_F, float)
// NOLINTEND(bugprone-reserved-identifier)

static __device__ float pow(float, int);
static __device__ double pow(double, int);
