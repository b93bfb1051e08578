// A queue of frames in the view, from a task to the host. One side writes each word.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside::detail {

/// The slots follow it. Each has the sending task's ticket, and
/// from kFrameData on, the frame.
struct FrameQueue {
  u64 sent;         ///< Device.
  u64 frame_bytes;  ///< Device. It and the next change only while the queue is empty.
  u64 slots;
  u64 unused[5];
  u64 taken;    ///< Host.
  u64 dropped;  ///< Host: the latest ticket whose frames made way for a later one's.
};

constexpr usize kFirstFrame = 128;
constexpr usize kFrameData = 128;

RESIDE_ANYWHERE constexpr usize frame_slot_bytes(usize frame_bytes) {
  return kFrameData + (frame_bytes + 127) / 128 * 128;
}

}  // namespace reside::detail
