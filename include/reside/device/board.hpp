// Floats that any thread sends and all nodes receive, in words that are their own flags.
#pragma once

#include <reside/device/node.hpp>

namespace reside {

/// A Channel for vectors that every node needs, in half the bytes: a float's two lowest bits give
/// way to its round. So the value that arrives is `Board::rounded(value)`.
///
/// Callers: every thread of the grid constructs it over the same zeroed words, aligned to 16 bytes,
/// and calls `next` after a grid barrier. Any thread sends a word, once a round. Once a word has
/// been left out of a round, it must not be received again. Indices are not checked. Ordering: none
/// beyond the value itself. Deadline: records a fault that names the line, and ends the task.
class Board {
  using u32 = detail::u32;
  using usize = detail::usize;

 public:
  using Quad = Array<float, 4>;

  /// A word that was loaded early, and may not have been sent by then.
  struct Pending {
    usize index;
    u32 word;
  };

  RESIDE_DEVICE Board(Node& node, Span<u32> words) : node_(node), words_(words.data()) {}

  static RESIDE_DEVICE float rounded(float value) { return value_of(detail::bit_cast<u32>(value)); }

  RESIDE_DEVICE void next() { round_ = round_ % kRounds + 1; }

  RESIDE_DEVICE void send(usize index, float value) const {
    using namespace detail;
    atomic<kStore, kRelaxed, Scope::device>(words_ + index,
                                            (bit_cast<u32>(value) & ~kRounds) | round_);
  }

  /// Waits for nothing, so that the trip can overlap with other work.
  RESIDE_DEVICE Pending request(usize index) const {
    using namespace detail;
    return {index, atomic<kLoad, kRelaxed, Scope::device>(words_ + index)};
  }

  RESIDE_DEVICE float receive(Pending& pending, Site site = Site()) const {
    if (RESIDE_UNLIKELY(lateness(pending.word) != 0))
      await([&] { return lateness((pending = request(pending.index)).word) == 0; }, site);
    return value_of(pending.word);
  }

  RESIDE_DEVICE float receive(usize index, Site site = Site()) const {
    return receive(Array{index}, site)[0];
  }

  /// Several in the time of one.
  template <unsigned N>
  RESIDE_DEVICE Array<float, N> receive(Array<usize, N> indices, Site site = Site()) const {
    Array<float, N> values{};
    const auto arrived = [&] {
      u32 late = 0;
      RESIDE_UNROLL
      for (u32 i = 0; i < N; ++i) {
        const u32 word = request(indices[i]).word;
        late |= lateness(word);
        values[i] = value_of(word);
      }
      return late == 0;
    };
    await(arrived, site);
    return values;
  }

  /// Four neighbours from each index, which is a multiple of 4.
  template <unsigned N>
  RESIDE_DEVICE Array<Quad, N> receive_quads(Array<usize, N> indices, Site site = Site()) const {
    return receive_quads(indices, [] {}, site);
  }

  /// The same, and calls `meanwhile()` while each poll is on its way.
  template <unsigned N, class Meanwhile>
  RESIDE_DEVICE Array<Quad, N> receive_quads(Array<usize, N> indices, Meanwhile meanwhile,
                                             Site site = Site()) const {
    Array<Array<u32, 4>, N> words{};
    const auto arrived = [&] {
      RESIDE_UNROLL
      for (u32 i = 0; i < N; ++i) words[i] = detail::arch::load_quad(words_ + indices[i]);
      meanwhile();
      u32 late = 0;
      RESIDE_UNROLL
      for (u32 i = 0; i < 4 * N; ++i) late |= words[i / 4][i % 4] ^ round_;
      return (late & kRounds) == 0;
    };
    await(arrived, site);
    Array<Quad, N> quads;
    RESIDE_UNROLL
    for (u32 i = 0; i < 4 * N; ++i) quads[i / 4][i % 4] = value_of(words[i / 4][i % 4]);
    return quads;
  }

 private:
  static constexpr u32 kRounds = 3;

  static RESIDE_DEVICE float value_of(u32 word) { return detail::bit_cast<float>(word & ~kRounds); }
  RESIDE_DEVICE u32 lateness(u32 word) const { return (word ^ round_) & kRounds; }

  template <class Arrived>
  RESIDE_DEVICE void await(Arrived arrived, Site site) const {
    const auto describe = [] { return detail::WaitInfo{detail::Activity::condition}; };
    detail::poll<true>(detail::Access::timer(node_), arrived, describe, site);
  }

  Node& node_;
  u32* words_;
  u32 round_ = 1;
};

}  // namespace reside
