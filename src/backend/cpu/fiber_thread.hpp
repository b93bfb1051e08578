// A GPU thread on the CPU, as the scheduler and its hooks see it.
#pragma once

#include <array>
#include <cstdint>
#include <reside/device/arch/cpu/services.hpp>

namespace reside::detail {

struct FiberThread : CpuThread {
  enum class State { ready, paused, in_warp, in_node, ended };

  /// Known only in a build for `check`.
  bool in_wait() const { return notes.wait_edges % 2 == 1; }
  const Watch& watch() const {
    return *reinterpret_cast<const Watch*>(locals + usize{kWatchLocal} * kCpuLocalBytes);
  }
  u64 ticket() const { return watch().ticket; }

  State state = State::ready;
  volatile std::uintptr_t detoured_from = 0;  ///< Where it goes on after a Preemption, or 0.

  /// For the hooks.
  struct Watched {
    u32 wait_edges = 0;
    u32 accesses = 0;
    std::array<const void*, 4> recent_reads{};
  } watched;
};

template <class T>
bool lies_in(const void* at, const T* first, std::size_t count = 1) {
  return reinterpret_cast<std::uintptr_t>(at) - reinterpret_cast<std::uintptr_t>(first) <
         count * sizeof(T);
}

}  // namespace reside::detail
