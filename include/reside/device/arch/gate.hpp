// A gate, through which one thread lets the node's other warps go. It is quicker than a second node
// barrier, but only where a warp can sleep at it.
#pragma once

#include <reside/device/arch/arch.hpp>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#include <reside/device/arch/cuda/signal.hpp>

namespace reside::detail::arch {
constexpr bool kHasGate = true;
using Gate = Signal;
}  // namespace reside::detail::arch

#else

namespace reside::detail::arch {
constexpr bool kHasGate = false;
struct Gate {
  RESIDE_DEVICE void init(u32 /*arrivals*/) {}
  RESIDE_DEVICE void arrive_if(bool /*arrives*/) {}
  RESIDE_DEVICE bool ended(u32 /*parity*/) { return true; }
};
}  // namespace reside::detail::arch

#endif
