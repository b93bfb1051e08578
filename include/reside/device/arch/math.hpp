// Selects the target's instructions that <cmath> is built from. arch/cuda/math.hpp documents them.
#pragma once

#include <reside/device/arch/arch.hpp>

#ifdef __CUDACC__
#include <reside/device/arch/cuda/math.hpp>
#elif defined(__HIPCC_RTC__)
#include <reside/device/arch/hip/math.hpp>
#else
#include <reside/device/arch/cpu/math.hpp>
#endif
