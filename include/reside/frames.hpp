// The host's side of reside::send_frame.
#pragma once

#include <reside/mesh.hpp>

namespace reside {

/// Waits for the next frame that the ticket's task sends, and copies it in C order. Returns false
/// once the task has ended and has no more, and throws its Fault or Cancelled instead if it has
/// one. Frames of earlier tasks that nobody took are dropped, and asking for them later throws
/// Error. Throws Error unless `frame` has the frame's size, and then leaves it in the queue. One
/// thread at a time may take a queue's frames.
bool take_frame(const MeshView& view, const Ticket& ticket, std::span<std::byte> frame,
                std::size_t offset = 0);

}  // namespace reside
