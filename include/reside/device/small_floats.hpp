// The 16-bit floats, for the host and for programs. They store numbers; arithmetic is in float.
#pragma once

#include <reside/device/arch/small_floats.hpp>

namespace reside {
namespace detail {

/// From a float, it rounds to the nearest, ties to even, keeps subnormals, and makes every NaN
/// 0x7fff. To a float it is exact. Both give the same bits on every device, in either float mode.
template <class Format>
struct SmallFloat {
  SmallFloat() = default;
  RESIDE_ANYWHERE explicit SmallFloat(float value) : bits(Format::narrow(value)) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  RESIDE_ANYWHERE operator float() const { return Format::widen(bits); }

  unsigned short bits;
};

}  // namespace detail

/// bfloat16: the upper half of a float.
using Bf16 = detail::SmallFloat<detail::arch::Bf16Format>;
/// IEEE binary16.
using Half = detail::SmallFloat<detail::arch::HalfFormat>;

}  // namespace reside
