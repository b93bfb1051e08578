// The sync section. The scratch holds the primitives' state.
#include "common.hpp"
#include "exchange.hpp"

namespace {

template <class Sync>
void run_exchange(Grid& grid, const SyncArguments& job, Sync sync) {
  const Groups groups{grid.nodes(), max(job.groups, 1U)};
  const u32 group = groups.of(grid.node().index());
  reside::FlatBarrier local(grid, grid.scratch<reside::FlatBarrier::State>(groups.count)[group],
                            reside::NodeSet{groups.first(group), groups.size(group)});
  exchange(place_of(grid.node()), job, sync, [&] { local.sync(); });
}

template <class Barrier>
void run_barrier(Grid& grid, const SyncArguments& job) {
  const size_t after_local = job.groups * sizeof(reside::FlatBarrier::State) + 128;
  Barrier barrier(grid, grid.scratch<typename Barrier::State>(1, after_local)[0]);
  run_exchange(grid, job, [&] { barrier.sync(); });
}

/// Each block's leader enters for it. A writer adds to every guarded word, and a reader checks that
/// they have all had the same added.
template <class Lock, Primitive Kind = Primitive::spin_mutex>
void run_lock(Grid& grid, const SyncArguments& job) {
  Node& node = grid.node();
  if (!node.leader()) return;
  const Groups groups{grid.nodes(), max(job.groups, 1U)};
  const u32 group = groups.of(node.index());
  Lock& lock = grid.scratch<Lock>(groups.count)[group];
  const u32 count = guarded_words(Kind, job.loads_stores);
  const u32 first = group * whole_lines(count);
  u32* words = job.words + first;
  u32 torn = 0;
  for (u32 i = 0; i < job.iterations; ++i) {
    if constexpr (is_semaphore(Kind)) {
      if (!enters_as_writer(node.index(), i)) {
        const reside::Guard reading(node, lock, reside::AsReader{});
        const u32 added = words[0] - random_word(job.seed, first);
        for (u32 k = 1; k < count; ++k)
          torn += words[k] - random_word(job.seed, first + k) != added;
        continue;
      }
    }
    const reside::Guard writing(node, lock);
    for (u32 k = 0; k < count; ++k) words[k] += job.seed | 1;
  }
  job.counts[node.index()] = torn;
}

template <u32 Readers>
void run_semaphore(Grid& grid, const SyncArguments& job, Primitive primitive) {
  if (primitive == Primitive::spin_semaphore) {
    run_lock<reside::SpinSemaphore<Readers>, Primitive::spin_semaphore>(grid, job);
  } else {
    run_lock<reside::BackoffSemaphore<Readers>, Primitive::backoff_semaphore>(grid, job);
  }
}

}  // namespace

RESIDE_TASK(synchronise)(Grid& grid, u32 which, u32 readers, Span<u32> words, Span<u32> counts,
                         u32 groups, u32 loads_stores, u32 iterations, u32 seed) {
  const SyncArguments job{words.data(), counts.data(), groups, loads_stores, iterations, seed};
  const auto primitive = static_cast<Primitive>(which);
  switch (primitive) {
    case Primitive::grid_barrier: return run_exchange(grid, job, [&] { grid.sync(); });
    case Primitive::flat_barrier: return run_barrier<reside::FlatBarrier>(grid, job);
    case Primitive::sense_barrier: return run_barrier<reside::SenseBarrier>(grid, job);
    case Primitive::atomic_tree_barrier: return run_barrier<reside::AtomicTreeBarrier>(grid, job);
    case Primitive::flag_tree_barrier: return run_barrier<reside::FlagTreeBarrier>(grid, job);
    case Primitive::mutex: return run_lock<reside::Mutex<>>(grid, job);
    case Primitive::spin_mutex: return run_lock<reside::SpinMutex<>>(grid, job);
    case Primitive::backoff_mutex: return run_lock<reside::BackoffMutex<>>(grid, job);
    case Primitive::ticket_mutex: return run_lock<reside::TicketMutex<>>(grid, job);
    case Primitive::queue_mutex: return run_lock<reside::QueueMutex<>>(grid, job);
    default: break;
  }
  if (readers == 1) run_semaphore<1>(grid, job, primitive);
  if (readers == 2) run_semaphore<2>(grid, job, primitive);
  if (readers == 10) run_semaphore<10>(grid, job, primitive);
  if (readers == 120) run_semaphore<120>(grid, job, primitive);
}
