// Words that any thread sends and all nodes receive, each beside the number of its round.
#pragma once

#include <reside/device/node.hpp>

namespace reside {

/// A Board that loses no bits, and takes twice the bytes. Its words may outlast a task.
///
/// Callers: any thread sends a word, once a round, after a grid barrier that follows the last
/// receive of it. Rounds count up from 1, over words that start as zeros. Indices are not checked.
/// Ordering: none beyond the value itself. Deadline: records a fault that names the line, and ends
/// the task.
class WideBoard {
  using u32 = detail::u32;
  using u64 = detail::u64;

 public:
  /// A word that was loaded early, and may not have been sent by then.
  struct Pending {
    u32 index;
    u64 word;
  };

  template <class Word>
  RESIDE_DEVICE WideBoard(Node& node, Span<Word> words, u32 round)
      : node_(node), words_(reinterpret_cast<u64*>(words.data())), round_(round) {
    static_assert(detail::kInteger<Word> && sizeof(Word) == 8, "its words are 64-bit integers");
  }

  RESIDE_DEVICE u32 round() const { return round_; }
  RESIDE_DEVICE void next() { ++round_; }

  RESIDE_DEVICE void send(u32 index, u32 bits) const {
    using namespace detail;
    atomic<kStore, kRelaxed, Scope::device>(words_ + index, u64{round_} << 32 | bits);
  }

  /// Waits for nothing, so that the trip can overlap with other work.
  RESIDE_DEVICE Pending request(u32 index) const {
    using namespace detail;
    return {index, atomic<kLoad, kRelaxed, Scope::device>(words_ + index)};
  }

  RESIDE_DEVICE bool has_arrived(const Pending& pending) const {
    return pending.word >> 32 == round_;
  }

  /// Several in the time of one. Each one's bits are then the low half of its word.
  template <unsigned N>
  RESIDE_DEVICE void receive(Array<Pending, N>& all, Site site = Site()) const {
    const auto arrived = [&] {
      bool each = true;
      RESIDE_UNROLL
      for (u32 i = 0; i < N; ++i) each &= has_arrived(all[i]);
      return each;
    };
    const auto again = [&] {
      RESIDE_UNROLL
      for (u32 i = 0; i < N; ++i)
        if (!has_arrived(all[i])) all[i] = request(all[i].index);
      return arrived();
    };
    const auto describe = [] { return detail::WaitInfo{detail::Activity::condition}; };
    detail::poll<true>(detail::Access::timer(node_), again, describe, site);
  }

  RESIDE_DEVICE u32 receive(u32 index, Site site = Site()) const {
    Array<Pending, 1> one{{{index, 0}}};
    receive(one, site);
    return static_cast<u32>(one[0].word);
  }

 private:
  Node& node_;
  u64* words_;
  u32 round_;
};

}  // namespace reside
