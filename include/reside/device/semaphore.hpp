// A reader-writer semaphore. lock.hpp states its contract.
#pragma once

#include <reside/device/detail/sync/lock_pieces.hpp>

namespace reside {
namespace detail {

/// Admits up to Readers readers, or one writer. A waiting writer keeps new readers out. Leaving is
/// one atomic that never waits, so however many want in, they can't hold up those who leave.
template <u32 Readers, Scope S, class Backoff>
class CountingSemaphore {
 public:
  static_assert(Readers >= 1 && Readers <= 1U << 30, "a semaphore admits 1 to 2^30 readers");

  struct Key {
    u32 taken;
  };

  [[nodiscard]] RESIDE_DEVICE Key lock_shared(Node& node, Site site = Site()) {
    await(node, site, [&] {
      if (atomic<kLoad, kRelaxed, S>(&taken_.word) >= Readers) return false;
      if (atomic<kFetchAdd, kAcquire, S>(&taken_.word, 1U) < Readers) return true;
      atomic<kAdd, kRelaxed, S>(&taken_.word, ~0U);
      return false;
    });
    return enter(1);
  }

  [[nodiscard]] RESIDE_DEVICE Key lock(Node& node, Site site = Site()) {
    await(node, site, [&] {
      return atomic<kLoad, kRelaxed, S>(&taken_.word) < kWriter &&
             atomic<kFetchOr, kBeginAcquire, S>(&taken_.word, kWriter) < kWriter;
    });
    // This finishes the acquire too.
    await(node, site, [&] { return atomic<kLoad, kAcquire, S>(&taken_.word) == kWriter; });
    return enter(kWriter);
  }

  RESIDE_DEVICE void unlock(Key key) { atomic<kAdd, kRelease, S>(&taken_.word, 0 - key.taken); }

 private:
  static constexpr u32 kWriter = 1U << 31;

  template <class Ready>
  RESIDE_DEVICE void await(Node& node, Site site, Ready ready) {
    begin_lock(node, site);
    await_lock<Backoff>(
        node, Activity::semaphore, [&] { return atomic<kLoad, kRelaxed, S>(&holder_.word); }, ready,
        site);
  }

  RESIDE_DEVICE Key enter(u32 taken) {
    atomic<kStore, kRelaxed, S>(&holder_.word, holder_id());
    return {taken};
  }

  LockWord<S> taken_;
  LockWord<S> holder_;
};

}  // namespace detail

template <unsigned Readers, Scope S = Scope::device>
using SpinSemaphore = detail::CountingSemaphore<Readers, S, detail::NoBackoff>;
template <unsigned Readers, Scope S = Scope::device>
using BackoffSemaphore = detail::CountingSemaphore<Readers, S, detail::LockBackoff<S>>;

}  // namespace reside
