// Mutexes, a reader-writer semaphore, and their guards.
//
// Each is valid as zeros: in device memory for Scope::device, and there or in shared memory for
// Scope::node. All of them have this contract.
// Callers: any thread by itself. All lanes of a warp may call with_lock at once; on an AMD GPU,
// doing so with `lock` or a Guard is a fault. None is recursive, and a holder must not call a
// collective.
// Ordering: what a thread wrote before it released is visible to whoever acquires next.
// Deadline: records a fault that names the holder, or the latest reader, and ends the task.
#pragma once

#include <reside/device/backoff.hpp>
#include <reside/device/node.hpp>

namespace reside {

/// Whose threads may share a lock.
enum class Scope { node, device };

namespace detail {

template <Scope S>
using AtomicsOf = typename Choose<S == Scope::node, NodeScope, DeviceScope>::Type;

/// In device memory, a word has a cache line to itself.
template <Scope S>
struct alignas(S == Scope::node ? 4 : 128) LockWord {
  u32 word;
};

/// Never 0.
RESIDE_DEVICE u32 holder_id(const Node& node) {
  return 1 + node.index() * kMaxThreads + node.thread();
}

/// In lockstep, the lane that got the lock would wait for those that wait for it.
RESIDE_DEVICE void begin_lock(Node& node, Site site) {
  const u32 beside = arch::thread_beside();
  if (RESIDE_UNLIKELY(beside != 0)) fail(Cause::wave_at_lock, site, beside - 1);
  Access::timer(node).yield(site);
}

/// Polls `ready`. A fault names the thread whose id `holder()` gives.
template <class Backoff, class Holder, class Ready>
RESIDE_DEVICE void await_lock(Node& node, Activity activity, Holder holder, Ready ready,
                              Site site) {
  const auto describe = [&] {
    const u32 id = holder();
    return id == 0 ? Doing{activity}
                   : Doing{activity, 0, (id - 1) / kMaxThreads, 1, (id - 1) % kMaxThreads + 1};
  };
  poll_with<Backoff>(Access::timer(node), ready, describe, site);
}

/// One word, which holds its holder's id. It is not fair.
template <Scope S, class Backoff>
class SwapMutex {
 public:
  struct Key {};

  [[nodiscard]] RESIDE_DEVICE Key lock(Node& node, Site site = Site()) {
    begin_lock(node, site);
    bool first = true;
    const auto take = [&] {
      // After a miss, look before trying again: loads don't queue up as swaps do.
      const bool worth_trying = first || Atomics::load_relaxed(&holder_.word) == 0;
      first = false;
      return worth_trying &&
             Atomics::compare_exchange_acquire(&holder_.word, 0, holder_id(node)) == 0;
    };
    await_lock<Backoff>(
        node, Activity::lock, [&] { return Atomics::load_relaxed(&holder_.word); }, take, site);
    return {};
  }

  RESIDE_DEVICE void unlock(Key /*key*/) { Atomics::store_release(&holder_.word, 0U); }

 private:
  using Atomics = AtomicsOf<S>;
  LockWord<S> holder_;
};

/// First come, first served. Turn t is called in slot t % Slots, so with many slots the waiters
/// poll different words, and with fewer slots than waiters it is still right.
template <Scope S, u32 Slots>
class TurnMutex {
 public:
  static_assert((Slots & (Slots - 1)) == 0, "turns wrap at 2^32, which Slots must divide");

  struct Key {
    u32 turn;
  };

  [[nodiscard]] RESIDE_DEVICE Key lock(Node& node, Site site = Site()) {
    begin_lock(node, site);
    const u32 turn = Atomics::fetch_add_relaxed(&next_.word, 1U);
    u32* slot = &slots_[turn % Slots].word;
    const auto holder = [&] { return Atomics::load_relaxed(&ids_[current_turn(turn) % kIds]); };
    const auto nearly_called = [&] {
      // A slot lags the queue's head by less than Slots, so the rest must still take their turns.
      const u32 ahead = turn - Atomics::load_relaxed(slot);
      if (ahead < kIds) return true;
      if (S == Scope::device) arch::sleep_ns(lesser(ahead - Slots, kMostTurnsAsleep) * kNsPerTurn);
      return false;
    };
    await_lock<NoBackoff>(node, Activity::lock, holder, nearly_called, site);
    Atomics::store_relaxed(&ids_[turn % kIds], holder_id(node));
    await_lock<NoBackoff>(
        node, Activity::lock, holder, [&] { return Atomics::load_acquire(slot) == turn; }, site);
    return {turn};
  }

  RESIDE_DEVICE void unlock(Key key) {
    Atomics::store_release(&slots_[(key.turn + 1) % Slots].word, key.turn + 1);
  }

 private:
  using Atomics = AtomicsOf<S>;
  /// Well under one trip to L2, the least that a turn takes.
  static constexpr u32 kNsPerTurn = 128;
  static constexpr u32 kMostTurnsAsleep = 1024;

  /// Those near the head leave their ids while they wait, which keeps that store out of the
  /// handover.
  static constexpr u32 kIds = Slots < 4 ? 4 : 2 * Slots;

  /// The latest turn that has been called, which is at most `own`.
  RESIDE_DEVICE u32 current_turn(u32 own) {
    u32 behind = ~0U;
    RESIDE_NO_UNROLL
    for (LockWord<S>& slot : slots_)
      behind = lesser(behind, own - Atomics::load_relaxed(&slot.word));
    return own - behind;
  }

  LockWord<S> next_;
  LockWord<S> slots_[Slots];
  alignas(LockWord<S>) u32 ids_[kIds];
};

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
      if (Atomics::load_relaxed(&taken_.word) >= Readers) return false;
      if (Atomics::fetch_add_acquire(&taken_.word, 1U) < Readers) return true;
      Atomics::add_relaxed(&taken_.word, ~0U);
      return false;
    });
    return enter(node, 1);
  }

  [[nodiscard]] RESIDE_DEVICE Key lock(Node& node, Site site = Site()) {
    await(node, site, [&] {
      return Atomics::load_relaxed(&taken_.word) < kWriter &&
             Atomics::fetch_or_acquire(&taken_.word, kWriter) < kWriter;
    });
    await(node, site, [&] { return Atomics::load_acquire(&taken_.word) == kWriter; });
    return enter(node, kWriter);
  }

  RESIDE_DEVICE void unlock(Key key) { Atomics::add_release(&taken_.word, 0 - key.taken); }

 private:
  using Atomics = AtomicsOf<S>;
  static constexpr u32 kWriter = 1U << 31;

  template <class Ready>
  RESIDE_DEVICE void await(Node& node, Site site, Ready ready) {
    begin_lock(node, site);
    await_lock<Backoff>(
        node, Activity::semaphore, [&] { return Atomics::load_relaxed(&holder_.word); }, ready,
        site);
  }

  RESIDE_DEVICE Key enter(const Node& node, u32 taken) {
    Atomics::store_relaxed(&holder_.word, holder_id(node));
    return {taken};
  }

  LockWord<S> taken_;
  LockWord<S> holder_;
};

template <Scope S>
using LockBackoff = ExponentialBackoff<S == Scope::node ? 1024 : 16384>;

}  // namespace detail

template <Scope S = Scope::device>
using SpinMutex = detail::SwapMutex<S, detail::NoBackoff>;
template <Scope S = Scope::device>
using BackoffMutex = detail::SwapMutex<S, detail::LockBackoff<S>>;
template <Scope S = Scope::device>
using TicketMutex = detail::TurnMutex<S, 1>;
template <Scope S = Scope::device>
using QueueMutex = detail::TurnMutex<S, S == Scope::node ? 32 : 16>;

template <unsigned Readers, Scope S = Scope::device>
using SpinSemaphore = detail::CountingSemaphore<Readers, S, detail::NoBackoff>;
template <unsigned Readers, Scope S = Scope::device>
using BackoffSemaphore = detail::CountingSemaphore<Readers, S, detail::LockBackoff<S>>;

/// Makes a Guard enter a semaphore as a reader.
struct AsReader {};

/// Holds a mutex, or a semaphore as its writer or as a reader, until the end of its scope.
template <class Lock>
class Guard {
 public:
  RESIDE_DEVICE Guard(Node& node, Lock& lock, Site site = Site())
      : lock_(lock), key_(lock.lock(node, site)) {}
  RESIDE_DEVICE Guard(Node& node, Lock& lock, AsReader /*tag*/, Site site = Site())
      : lock_(lock), key_(lock.lock_shared(node, site)) {}
  RESIDE_DEVICE ~Guard() { lock_.unlock(key_); }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

 private:
  Lock& lock_;
  typename Lock::Key key_;
};

/// Calls `act()` under a Guard. Where the lanes of a warp can't wait for each other, they take
/// turns, so any number of them may call this together on every device.
template <class Lock, class Act>
RESIDE_DEVICE void with_lock(Node& node, Lock& lock, Act act, Site site = Site()) {
  detail::arch::in_turn([&] {
    const Guard<Lock> guard(node, lock, site);
    act();
  });
}

template <class Lock, class Act>
RESIDE_DEVICE void with_lock(Node& node, Lock& lock, AsReader reader, Act act, Site site = Site()) {
  detail::arch::in_turn([&] {
    const Guard<Lock> guard(node, lock, reader, site);
    act();
  });
}

}  // namespace reside
