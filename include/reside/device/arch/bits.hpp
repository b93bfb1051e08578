// The targets' instructions that count the bits of a u32 or a u64.
#pragma once

#include <reside/device/arch/math.hpp>

namespace reside::detail::arch {

#ifdef __CUDACC__
RESIDE_DEVICE int count_ones(u32 bits) { return __popc(bits); }
RESIDE_DEVICE int count_ones(u64 bits) { return __popcll(bits); }
RESIDE_DEVICE int count_leading_zeros(u64 bits) { return __clzll(static_cast<i64>(bits)); }
#else
RESIDE_DEVICE int count_ones(u32 bits) { return __builtin_popcount(bits); }
RESIDE_DEVICE int count_ones(u64 bits) { return __builtin_popcountll(bits); }
RESIDE_DEVICE int count_leading_zeros(u64 bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
#endif

RESIDE_DEVICE int count_leading_zeros(u32 bits) { return static_cast<int>(leading_zeros(bits)); }

}  // namespace reside::detail::arch
