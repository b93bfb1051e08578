// A fast reciprocal square root that is the same everywhere, which the hardware's is not.
#pragma once

#include <reside/device/detail/math/format.hpp>

namespace reside {

/// 1 / sqrt(x), within 2 units in the last place.
RESIDE_DEVICE float inverse_sqrt(float x) {
  constexpr detail::u32 kLeastNormal = 0x00800000;
  constexpr detail::u32 kInfinity = 0x7f800000;
  const auto bits = detail::bit_cast<detail::u32>(x);
  // Halving and negating the exponent is right to 3.5%. Each of Newton's steps squares that error.
  auto y = detail::bit_cast<float>(0x5f375a86 - bits / 2);
  RESIDE_UNROLL
  for (int step = 0; step < 3; ++step)
    y = detail::arch::fused(0.5F * y, detail::arch::fused(-(x * y), y, 1.0F), y);
  if (RESIDE_UNLIKELY(bits - kLeastNormal >= kInfinity - kLeastNormal))
    return detail::math::with_one_nan(1 / detail::arch::square_root(x));
  return y;
}

}  // namespace reside
