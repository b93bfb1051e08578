// Every lane contends. The work reads, dawdles and writes, so a lock that lets two in loses a
// count.
#include <reside/program.hpp>

#include "barrier_stress.hpp"

using reside::detail::atomic, reside::detail::kAdd, reside::detail::kFetchAdd,
    reside::detail::kLoad, reside::detail::kRelaxed, reside::detail::kStore;

using reside::Scope;

RESIDE_CONSTANT(bool, per_node, false);
constexpr Scope kScope = per_node ? Scope::node : Scope::device;

/// A planted bug: it lets everyone in.
struct NoLock {
  int lock(reside::Node& /*node*/, reside::Site /*site*/) { return 0; }
  int lock_shared(reside::Node& /*node*/, reside::Site /*site*/) { return 0; }
  void unlock(int /*key*/) {}
  using Key = int;
};

struct Tally {
  uint32_t first;
  uint32_t second;
  uint32_t readers;
  uint32_t errors;
};

/// Every word starts as `param`: 0, or a turn near the wrap.
template <class Lock>
Lock& fresh_lock(reside::Grid& grid) {
  constexpr size_t kWords = (sizeof(Lock) + 3) / 4;
  const auto words =
      per_node ? grid.node().shared<uint32_t>(kWords) : grid.scratch<uint32_t>(kWords);
  if (per_node || grid.node().index() == 0) {
    for (const size_t i : grid.node().range(kWords)) words[i] = grid.param();
  }
  grid.sync();
  return *reinterpret_cast<Lock*>(words.data());
}

void write(Tally& tally) {
  const uint32_t before = tally.first;
  tally.first = before + 1;
  dawdle();
  tally.second = before + 1;
}

template <class Mutex>
void contend(reside::Grid& grid, Tally& tally, unsigned rounds) {
  Mutex& mutex = fresh_lock<Mutex>(grid);
  for (unsigned round = 0; round < rounds; ++round) {
    reside::with_lock(grid.node(), mutex, [&] {
      const uint32_t before = tally.second;
      dawdle();
      tally.first = tally.second = before + 1;
    });
  }
}

/// One thread in four writes. Returns the most readers that this thread saw inside at once.
template <class Semaphore>
unsigned share(reside::Grid& grid, Tally& tally, unsigned rounds) {
  Semaphore& semaphore = fresh_lock<Semaphore>(grid);
  unsigned most = 0;
  for (unsigned round = 0; round < rounds; ++round) {
    if ((grid.thread() + round) % 4 == 0) {
      reside::with_lock(grid.node(), semaphore, [&] {
        write(tally);
        if (atomic<kLoad, kRelaxed, Scope::device>(&tally.readers) != 0)
          atomic<kAdd, kRelaxed, Scope::device>(&tally.errors, 1U);
      });
    } else {
      reside::with_lock(grid.node(), semaphore, reside::AsReader{}, [&] {
        most = max(most, atomic<kFetchAdd, kRelaxed, Scope::device>(&tally.readers, 1U) + 1);
        const uint32_t first = tally.first;
        dawdle();
        if (tally.second != first) atomic<kAdd, kRelaxed, Scope::device>(&tally.errors, 1U);
        atomic<kAdd, kRelaxed, Scope::device>(&tally.readers, ~0U);
      });
    }
  }
  return most;
}

RESIDE_TASK(mutex)(reside::Grid& grid, int kind, reside::Span<Tally> tallies, unsigned rounds) {
  Tally& tally = tallies[per_node ? grid.node().index() : 0];
  if (kind == 0) contend<reside::TicketMutex<kScope>>(grid, tally, rounds);
  if (kind == 1) contend<reside::QueueMutex<kScope>>(grid, tally, rounds);
  if (kind == 2) contend<reside::Mutex<kScope>>(grid, tally, rounds);
  if (kind == 3) contend<reside::SpinMutex<kScope>>(grid, tally, rounds);
  if (kind == 4) contend<reside::BackoffMutex<kScope>>(grid, tally, rounds);
  if (kind == 5) contend<NoLock>(grid, tally, rounds);
}

/// Each node's leader locks again at once, and now and then leaves a gap for another to get in.
RESIDE_TASK(bursts)(reside::Grid& grid, reside::Span<Tally> tally, unsigned rounds) {
  auto& mutex = fresh_lock<reside::Mutex<kScope>>(grid);
  for (unsigned round = 0; grid.node().leader() && round < rounds; ++round) {
    reside::with_lock(grid.node(), mutex, [&] { ++tally[0].first; });
    if (round % 3 == 0) dawdle();
  }
}

RESIDE_TASK(semaphore)(reside::Grid& grid, int kind, reside::Span<Tally> tallies, unsigned rounds) {
  Tally& tally = tallies[per_node ? grid.node().index() : 0];
  unsigned most = 0;
  if (kind == 0) most = share<reside::SpinSemaphore<1, kScope>>(grid, tally, rounds);
  if (kind == 1) most = share<reside::SpinSemaphore<10, kScope>>(grid, tally, rounds);
  if (kind == 2) most = share<reside::BackoffSemaphore<2, kScope>>(grid, tally, rounds);
  if (kind == 3) most = share<NoLock>(grid, tally, rounds);
  return grid.max(most);
}

/// One warp polls a flag under the lock, which is always free, until another warp sets it.
template <class Mutex>
uint32_t hand_over(reside::Grid& grid, reside::Span<uint32_t> flag) {
  auto& mutex = fresh_lock<Mutex>(grid);
  for (bool done = grid.thread() != 0 && grid.thread() != 32; !done;) {
    const reside::Guard guard(grid.node(), mutex);
    if (grid.thread() == 32) flag[0] = 1;
    done = flag[0] != 0;
  }
  return grid.leader() ? flag[0] : 0;
}

RESIDE_TASK(hand_over)(reside::Grid& grid, bool fair, reside::Span<uint32_t> flag) {
  return fair ? hand_over<reside::TicketMutex<kScope>>(grid, flag)
              : hand_over<reside::Mutex<kScope>>(grid, flag);
}

/// Thread 0 holds a mutex for thousands of another's polls, and then locks it again at once.
/// Returns how often it got in first.
RESIDE_TASK(overtakes)(reside::Grid& grid, reside::Span<uint32_t> served, unsigned rounds) {
  struct Shared {
    reside::Mutex<kScope> mutex;
    reside::Mutex<kScope> inner;
    uint32_t held;
  };
  auto& shared = fresh_lock<Shared>(grid);
  reside::Node& node = grid.node();
  unsigned overtakes = 0;
  for (unsigned round = 1; round <= rounds; ++round) {
    if (grid.thread() == 0) {
      reside::with_lock(node, shared.mutex, [&] {
        atomic<kStore, kRelaxed, kScope>(&shared.held, round);
        for (unsigned polls = 0; polls < 4096 && atomic<kLoad, kRelaxed, kScope>(&shared.held) != 0;
             ++polls)
          dawdle();
        reside::with_lock(node, shared.inner, [] {});
      });
      reside::with_lock(node, shared.mutex, [&] { overtakes += served[0] != round ? 1 : 0; });
    } else if (grid.thread() == 32) {
      node.wait_until([&] { return atomic<kLoad, kRelaxed, kScope>(&shared.held) == round; });
      reside::with_lock(node, shared.mutex, [&] { served[0] = round; });
    }
    node.sync();
  }
  return overtakes;
}

/// Node 0 locks, and node 1 does the work and unlocks.
RESIDE_TASK(pass_key)(reside::Grid& grid, reside::Span<uint32_t> count, unsigned rounds) {
  using Mutex = reside::Mutex<kScope>;
  auto& mutex = fresh_lock<Mutex>(grid);
  Mutex::Key& key = grid.scratch<Mutex::Key>(1, sizeof(Mutex))[0];
  auto& event = grid.scratch<reside::Event>(1, sizeof(Mutex) + 128)[0];
  reside::Node& node = grid.node();
  unsigned stale = 0;
  for (unsigned round = 0; round < rounds && node.index() < 2; ++round) {
    if (node.index() == 0) {
      if (node.leader()) {
        key = mutex.lock(node);
        stale += count[0] != round ? 1 : 0;
      }
      event.signal(node);
    } else {
      event.take(node, 1);
      if (node.leader()) {
        count[0] = round + 1;
        mutex.unlock(key);
      }
    }
  }
  return stale;
}
