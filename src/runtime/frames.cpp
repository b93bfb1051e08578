#include <reside/detail/abi/frames.hpp>
#include <reside/frames.hpp>

#include "runtime/host_backoff.hpp"
#include "support/text.hpp"

namespace reside {

bool take_frame(const MeshView& view, const Ticket& ticket, std::span<std::byte> frame,
                std::size_t offset) {
  using namespace detail;
  const auto word = [&](std::size_t at) { return view.get<u64>(offset + at); };
  if (word(offsetof(FrameQueue, dropped)) >= ticket.number()) {
    refuse(
        "the frames of ticket {} were dropped when a later ticket's were asked for. Take frames in "
        "the order of their tickets.",
        ticket.number());
  }
  for (const HostBackoff backoff;;) {
    // A task's last frame is sent before its end, so the end is looked at first.
    const bool has_ended = ticket.status() != Ticket::Status::pending;
    const u64 taken = word(offsetof(FrameQueue, taken));
    if (word(offsetof(FrameQueue, sent)) == taken) {
      if (has_ended) break;
      backoff.pause_interruptibly();
      continue;
    }
    const u64 bytes = word(offsetof(FrameQueue, frame_bytes));
    const std::span<const std::byte> all = view.bytes().subspan(offset);
    const u64 slots = word(offsetof(FrameQueue, slots));
    if (bytes > all.size() ||
        slots - 1 >= (all.size() - lesser(kFirstFrame, all.size())) / frame_slot_bytes(bytes))
      refuse("the view has no whole queue of frames at offset {}", offset);
    const std::size_t slot = kFirstFrame + taken % slots * frame_slot_bytes(bytes);
    const u64 sender = word(slot);
    if (sender > ticket.number()) break;
    if (sender == ticket.number()) {
      if (bytes != frame.size()) refuse("the frame has {} bytes, and not {}", bytes, frame.size());
      std::ranges::copy(all.subspan(slot + kFrameData, bytes), frame.begin());
    } else {
      view.set(offset + offsetof(FrameQueue, dropped), sender);
    }
    view.set(offset + offsetof(FrameQueue, taken), taken + 1);
    if (sender == ticket.number()) return true;
  }
  ticket.wait();
  return false;
}

}  // namespace reside
