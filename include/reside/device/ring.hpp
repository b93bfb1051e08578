// Streaming tiles into shared memory ahead of their use.
#pragma once

#include <reside/device/arch/copies.hpp>
#include <reside/device/node.hpp>

namespace reside {
namespace detail {

/// A Copier lies in shared memory, and makes one copy after another. One thread opens and closes
/// it. A whole warp calls `start`, after a `fence` that follows other accesses to either memory.
/// `landed(n % 2)` acquires copy n, and is true for n = -1.
template <u32 Slots, u32 SlotBytes, class Copier, u32 BytesInFlight = 65536>
class RingOf {
  static_assert(Slots >= 1 && SlotBytes >= 16 && SlotBytes % 16 == 0,
                "a ring has at least one slot, of a multiple of 16 bytes");

  // A node's loads and polls queue behind its copies. So a tile travels in pieces, and only as many
  // are on their way as it takes to keep the memory busy.
  static constexpr u32 kMostPieceBytes = 12288;
  static_assert(BytesInFlight >= kMostPieceBytes, "a ring has at least 12 KiB in flight");
  static constexpr u32 kPieces = (SlotBytes + kMostPieceBytes - 1) / kMostPieceBytes;
  static constexpr u32 kPieceBytes = (SlotBytes + 128 * kPieces - 1) / (128 * kPieces) * 128;
  static constexpr u32 kCopiers = Slots * kPieces;
  static constexpr u32 kInFlight =
      BytesInFlight / kPieceBytes < kCopiers ? BytesInFlight / kPieceBytes : kCopiers;

 public:
  /// It lies in shared memory, and takes at most Slots * (SlotBytes + 512) bytes.
  struct State {
    struct alignas(128) Slot {
      u8 bytes[SlotBytes];
    } slots[Slots];
    Copier copiers[kCopiers];
    u32 sizes[Slots];
  };

  /// `state` may hold anything. It is free for other uses once the ring is destroyed.
  RESIDE_DEVICE RingOf(Node& node, State& state, Site site = Site())
      : RingOf(Ordering::acquire_release, node, state, site) {}

  RESIDE_DEVICE RingOf(Ordering ordering, Node& node, State& state, Site site = Site())
      : ordering_(ordering), node_(node), state_(state), site_(site) {
    if (!arch::is_shared(&state)) fail(Cause::ring_state, site);
    node.sync(site);
    if (node.leader()) node_watch().copies = 1;
    for (const u32 i : node.range(kCopiers)) state.copiers[i].open();
    Copier::fence();
    node.sync(site);
  }

  RingOf(const RingOf&) = delete;
  RingOf& operator=(const RingOf&) = delete;

  /// Waits for the tiles that were fetched and not taken.
  RESIDE_DEVICE ~RingOf() {
    while (fetched_ != 0) take<u8>(site_);
    node_.sync(site_);
    for (const u32 i : node_.range(kCopiers)) state_.copiers[i].close();
    node_.sync(site_);
  }

  /// Starts to copy a tile from device memory into a free slot. Its address and its size are
  /// multiples of 16 bytes. The node's last warp does the work, and may have to wait for earlier
  /// copies, so it is best given no other.
  template <class T>
  RESIDE_DEVICE void fetch(Span<T> tile, Site site = Site()) {
    start<false>(tile, site);
  }

  /// The same for a loop that fetches one small tile a step, right after it has sent to other
  /// nodes. Their values travel in the first half of a step, and a copy would hold them up. So the
  /// last warp waits for that long, going by the time between these calls.
  template <class T>
  RESIDE_DEVICE void fetch_late(Span<T> tile, Site site = Site()) {
    start<true>(tile, site);
  }

  /// Waits for the oldest tile that has not been taken. It stays valid until `release`.
  template <class T>
  RESIDE_DEVICE Span<const T> take(Site site = Site()) {
    if (RESIDE_UNLIKELY(fetched_ == 0)) fail(Cause::ring_empty, site);
    const Cursor front = front_;
    await(
        [&] {
          bool landed = true;
          RESIDE_UNROLL
          for (u32 piece = 0; piece < kPieces; ++piece)
            landed &= state_.copiers[front.slot * kPieces + piece].landed(front.parity);
          return landed;
        },
        site);
    --fetched_;
    ++taken_;
    front_.advance();
    return {reinterpret_cast<const T*>(state_.slots[front.slot].bytes),
            state_.sizes[front.slot] / sizeof(T)};
  }

  /// Gives up the tiles taken so far. Their slots are free after the next node or grid collective.
  RESIDE_DEVICE void release() {
    collect_released();
    released_ += taken_;
    taken_ = 0;
    released_at_ = Access::barrier(node_).passed();
  }

 private:
  struct Cursor {
    RESIDE_DEVICE void advance() {
      parity ^= slot == Slots - 1 ? 1 : 0;
      slot = slot == Slots - 1 ? 0 : slot + 1;
    }

    u32 slot = 0;
    u32 parity = 0;
  };

  RESIDE_DEVICE void collect_released() {
    released_ = Access::barrier(node_).passed() == released_at_ ? released_ : 0;
  }

  template <class Landed>
  RESIDE_DEVICE void await(Landed landed, Site site) {
    poll(Access::timer(node_), landed, [] { return WaitInfo{Activity::ring}; }, site);
  }

  template <bool Late, class T>
  RESIDE_DEVICE void start(Span<T> tile, Site site) {
    if (ordering_ != relaxed) {
      Copier::fence();
      node_.sync(site);
    }
    collect_released();
    const usize bytes = tile.size() * sizeof(T);
    const auto* from = reinterpret_cast<const u8*>(tile.data());
    if (RESIDE_UNLIKELY(fetched_ + taken_ + released_ == Slots))
      fail(Cause::ring_full, site, fetched_, taken_, released_);
    if (node_.warp().index() == node_.warps() - 1) {
      const usize misalignment = reinterpret_cast<usize>(from) % 16;
      if (RESIDE_UNLIKELY((bytes > SlotBytes) | (bytes % 16 != 0) | (misalignment != 0) |
                          arch::is_shared(from)))
        fail(Cause::ring_tile, site, bytes, misalignment, SlotBytes);
      gather_warp(Collective::ring_fetch, 0, site);
      if (node_.warp().lane() == 0) state_.sizes[back_.slot] = static_cast<u32>(bytes);
      Copier::fence();
      if constexpr (Late) {
        copy_late(from, static_cast<u32>(bytes));
      } else {
        copy_in_pieces(from, static_cast<u32>(bytes), site);
      }
    }
    ++fetched_;
    back_.advance();
  }

  RESIDE_DEVICE void copy_late(const u8* from, u32 bytes) {
    // The estimate rises slowly, so that one slow step doesn't slow the next.
    constexpr u32 kRise = 256;
    constexpr u32 kLongestStep = 4096;
    const u32 now = arch::ticks();
    step_ticks_ = lesser(now - last_fetch_, lesser(step_ticks_ + kRise, kLongestStep));
    last_fetch_ = now;
    Copier* const copiers = &state_.copiers[back_.slot * kPieces];
    u8* const to = state_.slots[back_.slot].bytes;
    RESIDE_UNROLL
    for (u32 piece = 1; piece < kPieces; ++piece)
      copiers[piece].start(to, from, 0, node_.warp().lane());
    const u32 spent = arch::ticks() - now;
    const u32 hold = step_ticks_ * 7 / 16;  // The fence took the rest of the half.
    arch::delay(hold - lesser(spent, hold));
    copiers[0].start(to, from, bytes, node_.warp().lane());
  }

  RESIDE_DEVICE void copy_in_pieces(const u8* from, u32 bytes, Site site) {
    const u32 lane = node_.warp().lane();
    RESIDE_NO_UNROLL
    for (u32 piece = 0; piece < kPieces; ++piece) {
      const u32 own = back_.slot * kPieces + piece;
      const bool last_lap = own < kInFlight;
      Copier& earlier = state_.copiers[own - kInFlight + (last_lap ? kCopiers : 0)];
      if constexpr (kInFlight < kCopiers)
        await([&] { return earlier.landed(back_.parity ^ (last_lap ? 1 : 0)); }, site);
      const u32 first = lesser(piece * kPieceBytes, bytes);
      state_.copiers[own].start(state_.slots[back_.slot].bytes + first, from + first,
                                lesser(kPieceBytes, bytes - first), lane);
    }
  }

  Ordering ordering_;
  Node& node_;
  State& state_;
  Site site_;
  Cursor front_;
  Cursor back_;
  u32 fetched_ = 0;  ///< Like the next two, a count of the slots in that stage.
  u32 taken_ = 0;
  u32 released_ = 0;
  u32 released_at_ = 0;  ///< The barriers that the node had passed.
  u32 last_fetch_ = 0;
  u32 step_ticks_ = 0;
};

}  // namespace detail

/// A queue of tiles, of any types and of up to SlotBytes each, on their way from device memory to
/// the node's shared memory. The copies go on while the node computes or waits for other nodes.
///
/// Callers: every thread of the node constructs it, and makes the same calls in the same order.
/// Ordering: a fetch is a node barrier, so the tile holds what any thread of the node had written
/// or could see before it. In a relaxed ring it is none, and the tile holds what the node's last
/// warp could see. Nothing may write to a tile's source until it is taken.
/// Deadline: a fetch with no free slot, and a take with no tile, are faults at once.
/// A fetch waits while BytesInFlight are on their way, since the node's loads queue behind them.
template <unsigned Slots, unsigned SlotBytes, unsigned BytesInFlight = 65536>
using Ring = detail::RingOf<Slots, SlotBytes, detail::arch::Copier, BytesInFlight>;

}  // namespace reside
