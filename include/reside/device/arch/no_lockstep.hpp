// Stands in for arch/hip/lockstep.hpp where every thread makes its own progress.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail::arch {

RESIDE_DEVICE constexpr bool in_lockstep() { return false; }
RESIDE_DEVICE bool is_thread() { return true; }
RESIDE_DEVICE u32 thread_apart(bool /*in_wave*/) { return 0; }
RESIDE_DEVICE u32 thread_beside() { return 0; }
RESIDE_DEVICE u32 exiting_threads() { return 1; }

template <class Act>
RESIDE_DEVICE void in_turn(Act act) {
  act();
}

}  // namespace reside::detail::arch
