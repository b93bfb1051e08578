// Selects the target's instructions that <cmath> is built from. cuda_math.hpp documents them.
#pragma once

#include <reside/device/arch.hpp>

#ifdef __CUDACC__
#include <reside/device/arch/cuda_math.hpp>
#elif defined(__HIPCC_RTC__)
#include <reside/device/arch/hip_math.hpp>
#else
#include <reside/device/arch/cpu_math.hpp>
#endif
