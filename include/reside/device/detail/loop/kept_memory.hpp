// Moves a node's kept memory onto the chip at the start of a launch, and off it at the end.
#pragma once

#include <reside/detail/abi/queue.hpp>
#include <reside/device/arch/arch.hpp>

namespace reside::detail {

/// Callers: every thread, with a node barrier between this and any task.
template <bool Restores>
RESIDE_DEVICE void move_kept(const Resources& mesh, u32 thread) {
  struct alignas(16) Piece : Array<u32, 4> {};
  const usize bytes = padded_bytes(mesh.kept_bytes);
  auto* chip = reinterpret_cast<Piece*>(arch::shared_memory() + padded_bytes(mesh.shared_bytes));
  auto* parked = reinterpret_cast<Piece*>(mesh.parked + arch::node_index() * bytes);
  for (u32 i = thread; i < bytes / sizeof(Piece); i += warps_per_node() * kLanes)
    (Restores ? chip : parked)[i] = (Restores ? parked : chip)[i];
}

}  // namespace reside::detail
