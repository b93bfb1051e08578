// Keeping in shared memory as much of a node's data as fits.
#pragma once

#include <reside/device/node.hpp>

namespace reside {

/// Deals out the node's shared memory from byte `offset` on, first come, first served.
/// Callers: every thread of the node constructs it, and makes the same calls in the same order.
/// Ordering and deadline: `keep` is a node collective.
class OnChip {
 public:
  RESIDE_DEVICE explicit OnChip(Node& node, detail::usize offset = 0)
      : node_(node), used_(offset) {}

  /// Undefined elements in shared memory, as many as `otherwise` has, if there is room.
  template <class T>
  RESIDE_DEVICE Span<T> room_or(Span<T> otherwise) {
    const detail::usize first = (used_ + alignof(T) - 1) / alignof(T) * alignof(T);
    const detail::usize end = first + otherwise.size() * sizeof(T);
    if (end > detail::node_resources().shared_bytes) return otherwise;
    used_ = end;
    return {reinterpret_cast<T*>(detail::arch::shared_memory() + first), otherwise.size()};
  }

  /// A copy of `data` in shared memory if there is room, and otherwise `data` itself. Nothing
  /// copies it back.
  template <class T>
  RESIDE_DEVICE Span<T> keep(Span<T> data, Site site = Site()) {
    const Span<T> kept = room_or(data);
    if (kept.data() != data.data()) {
      auto* copy = const_cast<decltype(detail::copy_of(*data.data()))*>(kept.data());
      for (const detail::usize i : node_.range(data.size())) copy[i] = data.data()[i];
    }
    node_.sync(site);
    return kept;
  }

 private:
  Node& node_;
  detail::usize used_;
};

}  // namespace reside
