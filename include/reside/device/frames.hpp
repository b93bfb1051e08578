// Handing copies of an array to the host while a task goes on.
#pragma once

#include <reside/detail/abi/frames.hpp>
#include <reside/program.hpp>

namespace reside {

/// Queues a copy of the array in the view, of which it takes all from byte `offset` on, a multiple
/// of 128. The host gets it from `take_frame`. It waits while the queue is full, so no frame is
/// lost.
///
/// Callers: every thread of the grid, with the same arguments.
/// Ordering: the copy has what any thread wrote before it, and the array may change after it.
/// Deadline: a host that takes no frame is a fault that names the line.
template <class T, unsigned N>
RESIDE_DEVICE void send_frame(Grid& grid, MdSpan<T, N> array, detail::usize offset = 0,
                              Site site = Site()) {
  using namespace detail;
  using Element = typename Unqualified<T>::Type;
  const Resources& mesh = node_resources();
  const usize bytes = array.size() * sizeof(T);
  const usize slot_bytes = frame_slot_bytes(bytes);
  if (offset % 128 != 0 || offset > mesh.view_bytes ||
      kFirstFrame + slot_bytes > mesh.view_bytes - offset)
    fail(Cause::view_access, site, offset, kFirstFrame + slot_bytes, mesh.view_bytes);
  if (grid.ticket() == 0)
    reside_assertion_failed(
        "frames come from a task with a ticket, and not from a launch or the init task", site.file,
        site.line);
  auto& queue = *reinterpret_cast<FrameQueue*>(mesh.view + offset);
  const usize slots = (mesh.view_bytes - offset - kFirstFrame) / slot_bytes;

  u64 sent = 0;
  if (grid.leader()) {
    sent = atomic<kLoad, kRelaxed, Scope::system>(&queue.sent);
    const bool is_like_before =
        atomic<kLoad, kRelaxed, Scope::system>(&queue.frame_bytes) == bytes &&
        atomic<kLoad, kRelaxed, Scope::system>(&queue.slots) == slots;
    const auto has_room = [&] {
      return sent - atomic<kLoad, kAcquire, Scope::system>(&queue.taken) <
             (is_like_before ? slots : 1);
    };
    grid.node().wait_until(has_room, site);
  }
  sent = grid.broadcast(sent, 0, site);
  u8* const slot = mesh.view + offset + kFirstFrame + sent % slots * slot_bytes;
  for (const usize i : grid.range(array.size()))
    reinterpret_cast<Element*>(slot + kFrameData)[i] = array.flat(i);
  grid.sync(site);
  if (!grid.leader()) return;
  *reinterpret_cast<u64*>(slot) = grid.ticket();
  atomic<kStore, kRelaxed, Scope::system>(&queue.frame_bytes, u64{bytes});
  atomic<kStore, kRelaxed, Scope::system>(&queue.slots, u64{slots});
  atomic<kStore, kRelease, Scope::system>(&queue.sent, sent + 1);
  atomic<kStore, kRelaxed, Scope::node>(&node_watch().wrote_host, 1);
}

}  // namespace reside
