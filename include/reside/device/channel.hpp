// Passing values between nodes in words that are their own flags.
#pragma once

#include <reside/device/channel_words.hpp>
#include <reside/device/grid.hpp>

namespace reside {

/// The last round of the channel that had the same memory in an earlier task, or 0 if it is all
/// zeros.
struct After {
  unsigned round;
};

/// Each node has `width` elements that it sends and any node may receive, round after round. Every
/// 32 bits of a value share a word with the round's number, so a value is its own flag.
///
/// Callers: every thread of the grid constructs it and calls `next`. Any thread sends or receives,
/// though a warp in which only some lanes receive is slow to meet at its next collective.
/// Two rounds are kept: before an element is sent in round r + 2, its receivers must have taken
/// round r. That holds if its sender has received round r + 1 from each of them, or from their
/// nodes with a node barrier in each round. A value that was overwritten is a fault, never wrong.
/// Ordering: `send` releases and `receive` acquires. So the receiving thread sees what the sending
/// thread wrote before, and what that one's node wrote before a node barrier. Each `send` waits for
/// a fence. A relaxed channel has none, and orders nothing beyond the value itself.
/// Deadline: records a fault that names the sender, the element and the round, and ends the task.
template <class T>
class Channel {
  using u32 = detail::u32;
  using u64 = detail::u64;
  using usize = detail::usize;
  static_assert(sizeof(T) % 4 == 0, "a channel's value has a multiple of 4 bytes");
  static constexpr u32 kParts = sizeof(T) / 4;
  /// Relaxed words then move in pairs, for which the memory may have to start a word later.
  static constexpr bool kPairs = kParts % 2 == 0;

 public:
  /// An element that was checked once, for a loop that sends or receives it in every round. It
  /// serves only the channel that made it.
  class Outlet {
    friend Channel;
    u32 index_;
  };
  class Inlet {
    friend Channel;
    u32 index_;
  };

  /// `memory` has channel_words<T>(nodes, width) words, and may hold anything. Clearing it takes
  /// two grid barriers, here and each time that the round's number would wrap.
  template <class Word>
  RESIDE_DEVICE Channel(Grid& grid, Span<Word> memory, unsigned width, Site site = Site())
      : Channel(Ordering::acquire_release, grid, memory, width, site) {}

  template <class Word>
  RESIDE_DEVICE Channel(Ordering ordering, Grid& grid, Span<Word> memory, unsigned width,
                        Site site = Site())
      : Channel(ordering, grid, memory, width, After{~0U}, site) {}

  /// With no barrier. The earlier channel had the same type, width and nodes, and met no fault.
  template <class Word>
  RESIDE_DEVICE Channel(Grid& grid, Span<Word> memory, unsigned width, After earlier,
                        Site site = Site())
      : Channel(Ordering::acquire_release, grid, memory, width, earlier, site) {}

  template <class Word>
  RESIDE_DEVICE Channel(Ordering ordering, Grid& grid, Span<Word> memory, unsigned width,
                        After earlier, Site site = Site())
      : ordered_(ordering != relaxed),
        grid_(grid),
        memory_(reinterpret_cast<u64*>(memory.data())),
        width_(width) {
    static_assert(detail::kUnsigned<Word> && sizeof(Word) == 8,
                  "a channel's memory is a span of uint64_t");
    const usize needed = channel_words<T>(grid.nodes(), width);
    if (memory.size() < needed)
      detail::fail(detail::Cause::channel_size, site, memory.size(), needed);
    constexpr u64 kMostElements = u64{1} << 31;
    if (u64{grid.nodes()} * width > kMostElements)
      detail::fail(detail::Cause::bad_argument, site, width, kMostElements / grid.nodes() + 1);
    if constexpr (kPairs) memory_ += reinterpret_cast<usize>(memory_) / 8 % 2;
    now_ = memory_;
    round_ = earlier.round + 1;
    detail::arch::pass<detail::Landmark::rounds_begin>();
    if (round_ == 0) restart(site);
  }

  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  RESIDE_DEVICE unsigned round() const { return round_; }

  RESIDE_DEVICE Outlet outlet(unsigned element, Site site = Site()) const {
    if (RESIDE_UNLIKELY(element >= width_))
      detail::fail(detail::Cause::bad_argument, site, element, width_);
    Outlet made;
    made.index_ = grid_.node().index() * width_ + element;
    return made;
  }

  RESIDE_DEVICE Inlet inlet(unsigned node, unsigned element, Site site = Site()) const {
    const unsigned nodes = grid_.nodes();
    if (RESIDE_UNLIKELY((node >= nodes) | (element >= width_))) {
      detail::fail(detail::Cause::bad_argument, site, node >= nodes ? node : element,
                   node >= nodes ? nodes : width_);
    }
    Inlet made;
    made.index_ = node * width_ + element;
    return made;
  }

  /// Publishes this node's element for this round. Once a round for each element.
  RESIDE_DEVICE void send(unsigned element, T value, Site site = Site()) {
    send(outlet(element, site), value);
  }

  RESIDE_DEVICE void send(Outlet outlet, T value) {
    using namespace detail;
    const auto parts = bit_cast<Array<u32, kParts>>(value);
    const auto word = [&](u32 i) { return u64{round_} << 32 | parts[i]; };
    u64* at = now_ + usize{outlet.index_} * kParts;
    RESIDE_UNROLL
    for (u32 i = 0; i < kParts; ++i) {
      if (ordered_ && i == 0) {
        atomic<kStore, kRelease, Scope::device>(at, word(0));
      } else if (ordered_ || !kPairs) {
        atomic<kStore, kRelaxed, Scope::device>(at + i, word(i));
      } else if (i % 2 == 1) {
        arch::store_pair<kRelaxed, Scope::device>(at + i - 1, word(i - 1), word(i));
      }
    }
  }

  /// Waits for the element that `node` sends in this round.
  RESIDE_DEVICE T receive(unsigned node, unsigned element, Site site = Site()) {
    return receive(inlet(node, element, site), site);
  }

  RESIDE_DEVICE T receive(Inlet inlet, Site site = Site()) {
    return receive(Array{inlet}, site)[0];
  }

  /// The same for several at once, in the time of one.
  template <unsigned N>
  RESIDE_DEVICE Array<T, N> receive(Array<unsigned, N> nodes, Array<unsigned, N> elements,
                                    Site site = Site()) {
    Array<Inlet, N> inlets;
    RESIDE_UNROLL
    for (unsigned k = 0; k < N; ++k) inlets[k] = inlet(nodes[k], elements[k], site);
    return receive(inlets, site);
  }

  template <unsigned N>
  RESIDE_DEVICE Array<T, N> receive(Array<Inlet, N> inlets, Site site = Site()) {
    return take<false>(inlets, site);
  }

  /// The same after a delay that it learns, for a round in which all nodes send at about the same
  /// time. Early polls would slow the writes that they wait for.
  template <unsigned N>
  RESIDE_DEVICE Array<T, N> receive_paced(Array<Inlet, N> inlets, Site site = Site()) {
    return take<true>(inlets, site);
  }

  /// Begins the next round. It waits for nobody, except when the round's number would wrap.
  RESIDE_DEVICE void next(Site site = Site()) {
    constexpr u32 kRoundsPerCheck = 64;
    detail::arch::pass<detail::Landmark::round_repeats>();
    now_ = memory_ + (now_ == memory_ ? half_words() : 0);
    if (RESIDE_UNLIKELY(++round_ % kRoundsPerCheck == 0)) {
      detail::Access::timer(grid_.node()).yield(site);
      if (round_ == 0) restart(site);
    }
  }

 protected:
  u32 round_;

 private:
  static RESIDE_DEVICE u32 round_of(u64 word) { return static_cast<u32>(word >> 32); }

  RESIDE_DEVICE usize half_words() const { return usize{grid_.nodes() * width_} * kParts; }

  template <bool Paced, unsigned N>
  RESIDE_DEVICE Array<T, N> take(Array<Inlet, N> inlets, Site site) {
    using namespace detail;
    u64 seen[N * kParts] = {};  // A trace describes a paced wait before its first poll.
    const auto arrived = [&] {
      u32 differences = 0;
      RESIDE_UNROLL
      for (u32 i = 0; i < N * kParts; ++i) {
        const u64* word = now_ + i % kParts + usize{inlets[i / kParts].index_} * kParts;
        if (ordered_ && i % kParts == 0) {
          seen[i] = atomic<kLoad, kBeginAcquire, Scope::device>(word);
        } else if (ordered_ || !kPairs) {
          seen[i] = atomic<kLoad, kRelaxed, Scope::device>(word);
        } else if (i % 2 == 1) {
          arch::load_pair<kRelaxed, Scope::device>(word - 1, seen[i - 1], seen[i]);
        }
      }
      RESIDE_UNROLL
      for (const u64 word : seen) differences |= round_of(word) ^ round_;
      return differences == 0;
    };
    const auto describe = [&] {
      u32 round = round_;
      u32 index = 0;
      RESIDE_UNROLL
      for (u32 i = 0; i < N * kParts; ++i) {
        if (round_of(seen[i]) == round_ || round > round_) continue;
        round = round_of(seen[i]);
        index = inlets[i / kParts].index_;
      }
      const u32 node = index / width_;
      if (round > round_) fail(Cause::channel_overrun, site, node, round_, round);
      return WaitInfo{Activity::channel, round_, node, 1, index % width_};
    };
    Timer& timer = Access::timer(grid_.node());
    if constexpr (Paced) {
      pace_.wait<true>(timer, arrived, describe, site);
    } else {
      poll<true>(timer, arrived, describe, site);
    }
    if (ordered_) fence<kAcquire, Scope::device>();
    Array<u32, N * kParts> parts;
    RESIDE_UNROLL
    for (u32 i = 0; i < N * kParts; ++i) parts[i] = static_cast<u32>(seen[i]);
    return bit_cast<Array<T, N>>(parts);
  }

  RESIDE_DEVICE void restart(Site site) {
    grid_.sync(site);
    for (const usize i : grid_.range(2 * half_words())) memory_[i] = 0;
    grid_.sync(site);
    round_ = 1;
    now_ = memory_;
  }

  bool ordered_;  ///< A value's first word then releases and acquires for the rest.
  Grid& grid_;
  u64* memory_;
  u64* now_;  ///< This round's half.
  u32 width_;
  detail::Pace pace_;
};

}  // namespace reside
