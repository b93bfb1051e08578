// How a node's warps lie on an AMD GPU's waves, for both the host and the device.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail {

/// The size of a node's work-group. A wave runs one branch at a time, so each warp has a wave to
/// itself, even one of 64 lanes, for as long as that fits. Beyond that, two warps share each wave.
constexpr u32 work_items(u32 warps, u32 wave_lanes) {
  return warps * (warps * wave_lanes <= kMaxThreads ? wave_lanes : kLanes);
}

/// The rate of the steady clock differs between GPUs, so the host writes the length of its tick
/// into each module, in units of 2^-kTickShift ns.
constexpr u32 kTickShift = 32;

}  // namespace reside::detail
