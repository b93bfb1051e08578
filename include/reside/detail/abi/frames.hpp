// A queue of frames in the view, from a task to the host. One side writes each word.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail {

/// The slots follow it, as many as the view has room for. Each has the sending task's ticket, and
/// from kFrameData on, the frame.
struct FrameQueue {
  u64 sent;         ///< Device.
  u64 frame_bytes;  ///< Device. It changes only while the queue is empty.
  u64 unused[6];
  u64 taken;  ///< Host.
};

constexpr usize kFirstFrame = 128;
constexpr usize kFrameData = 128;

RESIDE_ANYWHERE constexpr usize frame_slot_bytes(usize frame_bytes) {
  return kFrameData + (frame_bytes + 127) / 128 * 128;
}

}  // namespace reside::detail
