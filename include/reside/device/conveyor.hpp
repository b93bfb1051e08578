// Streams a fixed list of tiles through shared memory, round and round.
#pragma once

#include <reside/device/arch/copies.hpp>
#include <reside/device/node.hpp>

namespace reside {

/// A Ring for weights, at less cost to the warps that compute. The tiles lie one after another, and
/// nothing writes to them meanwhile. The node's last warp copies them when told
/// to: a node's polls queue behind its copies, so the caller chooses the moments.
///
/// Callers: every thread of the node constructs it, and makes the same calls in the same order,
/// except for `feed_while_waiting`. Nothing is checked but the place of `state`.
/// Deadline: a take of a tile that has no free slot records a fault, and ends the task.
template <unsigned Slots, unsigned SlotBytes>
class Conveyor {
  using u8 = detail::u8;
  using u32 = detail::u32;
  using Copier = detail::arch::Copier;

 public:
  /// Sizes are counted in this many bytes.
  static constexpr u32 kUnit = 512;

  /// It lies in shared memory.
  struct State {
    struct alignas(128) Slot {
      u8 bytes[SlotBytes];
    } slots[Slots];
    Copier copiers[Slots];
  };

  /// `first` is aligned to 16 bytes, and `sizes` is best in shared memory. It is a node barrier.
  RESIDE_DEVICE Conveyor(Node& node, State& state, const u8* first, Span<const u8> sizes,
                         Site site = Site())
      : node_(node),
        state_(state),
        first_(first),
        sizes_(sizes.data()),
        count_(static_cast<u32>(sizes.size())) {
    using namespace detail;
    if (!arch::is_shared(&state)) fail(Cause::ring_state, site);
    if (node.leader()) node_watch().copies = 1;
    node.sync(site);
    for (const u32 i : node.range(Slots)) state.copiers[i].open();
    Copier::fence();
    node.sync(site);
    Copier::fence();
  }

  Conveyor(const Conveyor&) = delete;
  Conveyor& operator=(const Conveyor&) = delete;

  /// Waits for the copies that are on their way.
  RESIDE_DEVICE ~Conveyor() {
    feed(Slots);
    while (count_ != 0 && held_ != Slots) await_front(Site());
    node_.sync();
    for (const u32 i : node_.range(Slots)) state_.copiers[i].close();
    node_.sync();
  }

  /// The slots that hold no tile that was taken.
  RESIDE_DEVICE u32 room() const { return Slots - held_; }

  /// Waits for the next tile, which is valid until `free`. It first starts the copies of `ahead`
  /// tiles, this one included, as far as there is room.
  RESIDE_DEVICE const u8* take(u32 ahead = 1, Site site = Site()) {
    feed(ahead);
    return await_front(site);
  }

  /// Gives up the tiles taken so far. Callers: after a node barrier that follows their last use.
  RESIDE_DEVICE void free() { held_ = 0; }

  /// Starts the copies of the next `tiles` tiles, as far as there is room.
  RESIDE_DEVICE void feed(u32 tiles) {
    if (!is_feeder()) return;
    const u32 wanted = detail::lesser(tiles, room());
    RESIDE_NO_UNROLL
    for (u32 left = wanted - detail::lesser(started_, wanted); left != 0; --left) start_copy();
  }

  /// Starts one more copy, if one lane can and there is room. Callers: any threads, between polls.
  RESIDE_DEVICE void feed_while_waiting() {
    if (Copier::kTakesOneLane && is_feeder() && started_ < room()) start_copy();
  }

 private:
  RESIDE_DEVICE bool is_feeder() const {
    const u32 place = node_.thread() - (node_.threads() - detail::kLanes);
    return place < (Copier::kTakesOneLane ? 1 : detail::kLanes) && count_ != 0;
  }

  RESIDE_DEVICE void start_copy() {
    const u32 size = sizes_[tile_];
    state_.copiers[back_].start(state_.slots[back_].bytes, first_ + detail::usize{offset_} * kUnit,
                                size * kUnit, node_.warp().lane());
    ++started_;
    back_ = back_ == Slots - 1 ? 0 : back_ + 1;
    offset_ += size;
    if (++tile_ == count_) tile_ = offset_ = 0;
  }

  RESIDE_DEVICE const u8* await_front(Site site) {
    const u32 slot = front_ % Slots;
    const auto landed = [&] { return state_.copiers[slot].landed(front_ < Slots ? 0 : 1); };
    const auto describe = [] { return detail::WaitInfo{detail::Activity::ring}; };
    detail::poll_expecting_ready(detail::Access::timer(node_), landed, describe, site);
    front_ = front_ == 2 * Slots - 1 ? 0 : front_ + 1;
    ++held_;
    --started_;
    return state_.slots[slot].bytes;
  }

  Node& node_;
  State& state_;
  const u8* first_;
  const u8* sizes_;
  u32 count_;
  u32 front_ = 0;  ///< Counts two laps of the slots, since a copier tells odd laps from even ones.
  u32 held_ = 0;

  // These are right only in the threads that copy.
  u32 started_ = 0;  ///< The copies from the front on.
  u32 back_ = 0;
  u32 tile_ = 0;
  u32 offset_ = 0;
};

}  // namespace reside
