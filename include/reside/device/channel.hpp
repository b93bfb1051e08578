// Passing values between nodes in one trip to L2, with no flag and no fence.
#pragma once

#include <reside/device/grid.hpp>

namespace reside {

/// Each node has `width` elements that it sends and any node may receive, round after round. Every
/// 32 bits of a value share a word with the round's number, so a value is its own flag.
///
/// Callers: every thread of the grid constructs it and calls `next`. Any thread sends or receives.
/// Two rounds are kept: before an element is sent in round r + 2, its receivers must have taken
/// round r. That holds if its sender has received round r + 1 from each of them, or from their
/// nodes with a node barrier in each round. A value that was overwritten is a fault, never wrong.
/// Ordering: none beyond the value itself.
/// Deadline: records a fault that names the sender, the element and the round, and ends the task.
///
/// Reads of one line queue up. So where every node receives the same elements, several Copies are
/// faster: a send writes all of them, and each node reads one. A receive then also holds back its
/// first poll, by a delay that it learns.
template <class T, unsigned Copies = 1>
class Channel {
  static_assert(Copies >= 1, "a channel has at least one copy");
  static_assert(sizeof(T) % 4 == 0, "a channel's value has a multiple of 4 bytes");
  static constexpr unsigned kParts = sizeof(T) / 4;
  using Parts = Array<detail::u32, kParts>;
  /// Words then move in pairs, for which the memory may have to start a word later.
  static constexpr bool kPairs = kParts % 2 == 0;

 public:
  /// The words of device memory that it needs.
  static RESIDE_DEVICE constexpr detail::usize words(unsigned nodes, unsigned width) {
    return detail::usize{2} * Copies * nodes * width * kParts + (kPairs ? 1 : 0);
  }

  /// `memory` may hold anything. Clearing it takes two grid barriers, here and each time that the
  /// round's number would wrap.
  template <class Word>
  RESIDE_DEVICE Channel(Grid& grid, Span<Word> memory, unsigned width, Site site = Site())
      : grid_(grid), memory_(reinterpret_cast<detail::u64*>(memory.data())), width_(width) {
    static_assert(detail::kUnsigned<Word> && sizeof(Word) == 8,
                  "a channel's memory is a span of uint64_t");
    const detail::usize needed = words(grid.nodes(), width);
    if (memory.size() < needed)
      detail::fail(detail::Cause::channel_size, site, memory.size(), needed);
    if constexpr (kPairs) memory_ += reinterpret_cast<detail::usize>(memory_) / 8 % 2;
    restart(site);
  }

  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  /// Publishes this node's element for this round. Once a round for each element.
  RESIDE_DEVICE void send(unsigned element, T value, Site site = Site()) {
    const auto parts = detail::bit_cast<Parts>(value);
    const auto word = [&](unsigned i) { return detail::u64{round_} << 32 | parts[i]; };
    RESIDE_UNROLL
    for (unsigned copy = 0; copy < Copies; ++copy) {
      detail::u64* at = locate(copy, grid_.node().index(), element, site);
      RESIDE_UNROLL
      for (unsigned i = 0; i < kParts; i += kPairs ? 2 : 1) {
        if constexpr (kPairs) {
          detail::arch::Dataflow::store_pair(at + i, word(i), word(i + 1));
        } else {
          detail::arch::Dataflow::store(at + i, word(i));
        }
      }
    }
  }

  /// Waits for the element that `node` sends in this round.
  RESIDE_DEVICE T receive(unsigned node, unsigned element, Site site = Site()) {
    return receive(Array{node}, Array{element}, site)[0];
  }

  /// The same for several at once, in the time of one.
  template <unsigned N>
  RESIDE_DEVICE Array<T, N> receive(Array<unsigned, N> nodes, Array<unsigned, N> elements,
                                    Site site = Site()) {
    const detail::u64* at[N];
    RESIDE_UNROLL
    for (unsigned k = 0; k < N; ++k)
      at[k] = locate(grid_.node().index() % Copies, nodes[k], elements[k], site);
    detail::u64 seen[N * kParts];
    const auto arrived = [&] {
      unsigned differences = 0;
      RESIDE_UNROLL
      for (unsigned i = 0; i < N * kParts; i += kPairs ? 2 : 1) {
        if constexpr (kPairs) {
          detail::arch::Dataflow::load_pair(at[i / kParts] + i % kParts, seen[i], seen[i + 1]);
        } else {
          seen[i] = detail::arch::Dataflow::load(at[i / kParts] + i % kParts);
        }
      }
      RESIDE_UNROLL
      for (const detail::u64 word : seen) differences |= round_of(word) ^ round_;
      return differences == 0;
    };
    const auto describe = [&] {
      detail::Doing doing;
      RESIDE_UNROLL
      for (unsigned i = 0; i < N * kParts; ++i) {
        const unsigned round = round_of(seen[i]);
        if (round > round_)
          detail::fail(detail::Cause::channel_overrun, site, nodes[i / kParts], round_, round);
        if (round < round_)
          doing = {detail::Activity::channel, round_, nodes[i / kParts], 1, elements[i / kParts]};
      }
      return doing;
    };
    detail::Timer& timer = detail::Access::timer(grid_.node());
    if constexpr (Copies > 1) {
      pace_.wait(timer, arrived, describe, site, 3);
    } else {
      detail::poll(timer, arrived, describe, site);
    }
    Array<detail::u32, N * kParts> parts;
    RESIDE_UNROLL
    for (unsigned i = 0; i < N * kParts; ++i) parts[i] = static_cast<detail::u32>(seen[i]);
    return detail::bit_cast<Array<T, N>>(parts);
  }

  /// Begins the next round. It waits for nobody, except when the round's number would wrap.
  RESIDE_DEVICE void next(Site site = Site()) {
    constexpr unsigned kRoundsPerCheck = 64;
    if (RESIDE_UNLIKELY(++round_ % kRoundsPerCheck == 0)) {
      detail::Access::timer(grid_.node()).yield(site);
      if (round_ == 0) restart(site);
    }
  }

 protected:
  unsigned round_ = 0;

 private:
  static RESIDE_DEVICE unsigned round_of(detail::u64 word) {
    return static_cast<unsigned>(word >> 32);
  }

  RESIDE_DEVICE detail::u64* locate(unsigned copy, unsigned node, unsigned element,
                                    Site site) const {
    const unsigned nodes = grid_.nodes();
    if (RESIDE_UNLIKELY((node >= nodes) | (element >= width_))) {
      detail::fail(detail::Cause::bad_argument, site, node >= nodes ? node : element,
                   node >= nodes ? nodes : width_);
    }
    return memory_ +
           (detail::usize{(2 * copy + round_ % 2) * nodes + node} * width_ + element) * kParts;
  }

  RESIDE_DEVICE void restart(Site site) {
    grid_.sync(site);
    for (const detail::usize i : grid_.range(words(grid_.nodes(), width_) - (kPairs ? 1 : 0)))
      memory_[i] = 0;
    grid_.sync(site);
    round_ = 1;
  }

  Grid& grid_;
  detail::u64* memory_;
  unsigned width_;
  detail::Pace pace_;
};

}  // namespace reside
