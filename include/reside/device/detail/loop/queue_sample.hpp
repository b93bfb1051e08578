// One look at the task queue. On a GPU each lane loads a word, so it takes one trip.
#pragma once

#include <reside/detail/abi/queue.hpp>
#include <reside/device/detail/fault/fault.hpp>

namespace reside::detail {

/// The words of a Sample that follow a Call's head.
enum SampleWord : u32 {
  kSubmittedWord = kHeadWords,
  kVisibleWord,
  kEndedWord,
  kOverWord,
  kHaltWord,
  kPostWord,
  kOwnOfferWord,
  kMadeOfferWord,
  kSampleWords
};

/// The polling lanes act as one. These are their collectives.
template <class T>
RESIDE_DEVICE T from_poller(T value, u32 lane) {
  if constexpr (arch::kPollingLanes > 1) return arch::shuffle(value, lane);
  return value;
}

RESIDE_DEVICE bool any_poller(bool vote) {
  if constexpr (arch::kPollingLanes > 1) return arch::ballot(vote) != 0;
  return vote;
}

RESIDE_DEVICE void sync_pollers() {
  if constexpr (arch::kPollingLanes > 1) arch::sync_warp();
}

/// Its loads acquire, and have no order among them. Callers: the polling lanes.
class Sample {
 public:
  /// `place(i)` gives the address of word i.
  template <class Place>
  RESIDE_DEVICE Sample(u32 lane, Place place) : lane_(lane) {
    for (u32 i = 0; i < kEach; ++i) {
      places_[i] = place(index(i));
      words_[i] = atomic<kLoad, kAcquire, Scope::system>(places_[i]);
    }
  }

  /// Returns how many looks it took. The looks of very many idle nodes would slow every fence of
  /// the busy ones, so after a while those that `may_doze` do.
  RESIDE_DEVICE u32 await_change(bool may_doze) {
    constexpr u32 kMostAwake = 256;
    constexpr u32 kLooksAwake = 128;
    constexpr u32 kDozeNs = 4096;
    const bool dozes = may_doze && arch::node_count() > kMostAwake;
    u32 looks = 0;
    for (bool changed = false; !changed; changed = any_poller(changed), ++looks) {
      arch::pause();
      if (dozes && looks >= kLooksAwake) arch::sleep_ns(kDozeNs);
      for (u32 i = 0; i < kEach; ++i) {
        const u64 word = atomic<kLoad, kBeginAcquire, Scope::system>(places_[i]);
        changed |= word != words_[i];
        words_[i] = word;
      }
    }
    fence<kAcquire, Scope::system>();
    return looks;
  }

  RESIDE_DEVICE u64 operator[](u32 word) const {
    return from_poller(words_[word / arch::kPollingLanes], word);
  }

  RESIDE_DEVICE bool head_is_of(u64 lap) const {
    bool other = false;
    for (u32 i = 0; i < kEach; ++i) other |= index(i) < kHeadWords && (words_[i] & kLapBit) != lap;
    return !any_poller(other);
  }

  /// Calls `use(index, word)` for this lane's words of the head.
  template <class Use>
  RESIDE_DEVICE void for_head(Use use) const {
    for (u32 i = 0; i < kEach; ++i) {
      if (index(i) < kHeadWords) use(index(i), words_[i]);
    }
  }

 private:
  static constexpr u32 kEach = (kSampleWords + arch::kPollingLanes - 1) / arch::kPollingLanes;

  RESIDE_DEVICE u32 index(u32 i) const { return lane_ + i * arch::kPollingLanes; }

  u32 lane_;
  const u64* places_[kEach];
  u64 words_[kEach];
};

}  // namespace reside::detail
