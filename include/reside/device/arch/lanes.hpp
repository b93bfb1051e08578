// Chooses the form of whole-warp values: each thread has its own lane, or one has all in vectors.
#pragma once

#if defined(__CUDACC__) || defined(__HIPCC_RTC__) || defined(RESIDE_LANE_BY_LANE)
#define RESIDE_LANEWISE RESIDE_DEVICE
#else
#include <reside/device/arch/cpu/vectors.hpp>
#define RESIDE_LANES_IN_VECTORS
#endif
