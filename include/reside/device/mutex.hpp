// The mutexes. lock.hpp states their contract.
#pragma once

#include <reside/device/detail/sync/lock_pieces.hpp>
#include <reside/device/grid.hpp>

namespace reside {
namespace detail {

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
      const bool worth_trying = first || atomic<kLoad, kRelaxed, S>(&holder_.word) == 0;
      first = false;
      return worth_trying &&
             atomic<kCompareExchange, kAcquire, S>(&holder_.word, 0, holder_id()) == 0;
    };
    await_lock<Backoff>(
        node, Activity::lock, [&] { return atomic<kLoad, kRelaxed, S>(&holder_.word); }, take,
        site);
    return {};
  }

  RESIDE_DEVICE void unlock(Key /*key*/) { atomic<kStore, kRelease, S>(&holder_.word, 0U); }

 private:
  LockWord<S> holder_;
};

/// A queue of threads. Turn t is called in slot t % Slots, so with many slots the waiters poll
/// different words, and with fewer slots than waiters it is still right.
template <Scope S, u32 Slots>
class Turns {
 public:
  static_assert((Slots & (Slots - 1)) == 0, "turns wrap at 2^32, which Slots must divide");

  RESIDE_DEVICE u32 join() { return atomic<kFetchAdd, kRelaxed, S>(&next_.word, 1U); }

  /// The word that holds `turn` once it is called.
  RESIDE_DEVICE u32* slot(u32 turn) { return &slots_[turn % Slots].word; }

  /// Whether `turn` is less than `near` ahead of its slot. One that is far ahead sleeps.
  RESIDE_DEVICE bool within(u32 turn, u32 near) {
    const u32 ahead = turn - atomic<kLoad, kRelaxed, S>(slot(turn));
    if (ahead < near) return true;
    // A slot lags the queue's head by less than Slots, so the rest must still take their turns.
    if (S == Scope::device && ahead > Slots)
      arch::sleep_ns(lesser(ahead - Slots, kMostTurnsAsleep) * kNsPerTurn);
    return false;
  }

  /// The latest turn that has been called, which is at most `own`.
  RESIDE_DEVICE u32 current(u32 own) {
    u32 behind = ~0U;
    RESIDE_NO_UNROLL
    for (LockWord<S>& each : slots_)
      behind = lesser(behind, own - atomic<kLoad, kRelaxed, S>(&each.word));
    return own - behind;
  }

 private:
  /// Well under one trip to L2, the least that a turn takes.
  static constexpr u32 kNsPerTurn = 128;
  static constexpr u32 kMostTurnsAsleep = 1024;

  LockWord<S> next_;
  LockWord<S> slots_[Slots];
};

template <Scope S>
constexpr u32 kWaiterSlots = S == Scope::node ? 32 : 16;

/// First come, first served.
template <Scope S, u32 Slots>
class TurnMutex {
 public:
  struct Key {
    u32 turn;
  };

  [[nodiscard]] RESIDE_DEVICE Key lock(Node& node, Site site = Site()) {
    begin_lock(node, site);
    const u32 turn = turns_.join();
    const auto holder = [&] {
      return atomic<kLoad, kRelaxed, S>(&ids_[turns_.current(turn) % kIds]);
    };
    await_lock<NoBackoff>(
        node, Activity::lock, holder, [&] { return turns_.within(turn, kIds); }, site);
    atomic<kStore, kRelaxed, S>(&ids_[turn % kIds], holder_id());
    await_lock<NoBackoff>(
        node, Activity::lock, holder,
        [&] { return atomic<kLoad, kAcquire, S>(turns_.slot(turn)) == turn; }, site);
    return {turn};
  }

  RESIDE_DEVICE void unlock(Key key) {
    atomic<kStore, kRelease, S>(turns_.slot(key.turn + 1), key.turn + 1);
  }

 private:
  /// Those near the head leave their ids while they wait, which keeps that store out of the
  /// handover.
  static constexpr u32 kIds = Slots < 4 ? 4 : 2 * Slots;

  Turns<S, Slots> turns_;
  alignas(LockWord<S>) u32 ids_[kIds];
};

}  // namespace detail

/// A thread that finds it free takes it at once. The others queue up, and only the first of them
/// polls. Once that one has lost patience, all newcomers queue up, so that none starves.
/// The word names the last holder, so a thread that takes it again can tell that nobody came in
/// between, and keep its cache.
template <Scope S = Scope::device>
class Mutex {
  using Word = typename detail::Choose<S == Scope::node, detail::u32, detail::u64>::Type;

 public:
  struct Key {
    Word grid;
  };

  [[nodiscard]] RESIDE_DEVICE Key lock(Node& node, Site site = Site()) {
    using namespace detail;
    expect_alone(site);
    arch::pause();  // In a loop, others must get to run while the mutex is free.
    const u32 impatient = atomic<kLoad, kRelaxed, S>(&impatient_.word);
    const Word before = try_word();
    // These take no time, during the trip to L2.
    const Key key{S == Scope::device ? static_cast<Word>(grid_id()) : 0};
    const Word name = own_name(key);
    const bool yields = Access::timer(node).due() | (impatient != 0);
    if ((before == name) & !yields) return key;
    if (RESIDE_UNLIKELY(yields)) {
      if (is_free(before)) atomic<kAdd, kRelaxed, S>(&word_, 0 - kHeld);
      Access::timer(node).yield(site);
    }
    if (yields || !took(before, name)) take_in_turn(node, name, site);
    return key;
  }

  RESIDE_DEVICE void unlock(Key key) {
    using namespace detail;
    atomic<kStore, kRelease, S>(&word_, own_name(key));
  }

 private:
  static constexpr Word kHeld = 1;
  static constexpr unsigned kPatientPolls = 256;
  static constexpr unsigned kIdBits = 23;
  static_assert(detail::kMaxNodes * detail::kMaxThreads < 1U << kIdBits);

  /// Grids that run side by side may share a mutex, so their threads need different names.
  static RESIDE_DEVICE Word own_name(Key key) {
    return (key.grid << kIdBits | detail::holder_id()) << 1;
  }

  static RESIDE_DEVICE bool is_free(Word word) { return static_cast<detail::u32>(word) % 2 == 0; }

  RESIDE_DEVICE Word try_word() {
    using namespace detail;
    return atomic<kFetchOr, kBeginAcquire, S>(&word_, kHeld);
  }

  RESIDE_DEVICE bool took(Word before, Word name) {
    using namespace detail;
    if (is_free(before) & (before != name)) {
      fence<kAcquire, S>();
      atomic<kStore, kRelaxed, S>(&word_, name | kHeld);
    }
    return is_free(before);
  }

  RESIDE_DEVICE void take_in_turn(Node& node, Word name, Site site) {
    using namespace detail;
    const u32 turn = waiters_.join();
    unsigned polls = 0;  // As the first waiter.
    await_lock<NoBackoff>(
        node, Activity::lock,
        [&] { return static_cast<u32>(atomic<kLoad, kRelaxed, S>(&word_)) / 2 % (1U << kIdBits); },
        [&] {
          if (polls == 0 && !waiters_.within(turn, 1)) return false;
          if (polls + 1 == kPatientPolls) atomic<kAdd, kRelaxed, S>(&impatient_.word, 1U);
          polls = lesser(polls + 1, kPatientPolls);
          return took(try_word(), name);
        },
        site);
    if (polls == kPatientPolls) atomic<kAdd, kRelaxed, S>(&impatient_.word, ~0U);
    atomic<kStore, kRelaxed, S>(waiters_.slot(turn + 1), turn + 1);
  }

  alignas(detail::LockWord<S>) Word word_;
  detail::LockWord<S> impatient_;
  detail::Turns<S, detail::kWaiterSlots<S>> waiters_;
};

template <Scope S = Scope::device>
using SpinMutex = detail::SwapMutex<S, detail::NoBackoff>;
template <Scope S = Scope::device>
using BackoffMutex = detail::SwapMutex<S, detail::LockBackoff<S>>;
template <Scope S = Scope::device>
using TicketMutex = detail::TurnMutex<S, 1>;
template <Scope S = Scope::device>
using QueueMutex = detail::TurnMutex<S, detail::kWaiterSlots<S>>;

}  // namespace reside
