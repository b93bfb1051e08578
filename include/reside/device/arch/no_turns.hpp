// Stands in for what arch/cpu/meetings.hpp adds, where a warp's lanes run side by side.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail::arch {

constexpr bool kLanesTakeTurns = false;

/// A thread ends only at a wait or at a loop's poll, so code with neither needs no more.
struct Uninterrupted {};

template <class IfApart>
RESIDE_DEVICE void begin_collective(u32 /*tag*/, Site /*site*/, IfApart /*if_apart*/) {}
template <class T>
RESIDE_DEVICE const T* values_of_lanes(T value);
template <class T, class Change>
RESIDE_DEVICE void across_lanes(T& value, Change change);

}  // namespace reside::detail::arch
