// What the host and both sides of reside-bench agree on.
#pragma once

namespace bench {

enum class Ours {
  barrier,
  flat_barrier,
  sense_barrier,
  atomic_tree_barrier,
  flag_tree_barrier,
  node_sum,
  node_scan,
  grid_sum_f32,
  grid_sum_f64,
  grid_sum_ordered,
  channel,
  mutex,
  mutex_with_gaps,
  spin_mutex,
  backoff_mutex,
  ticket_mutex,
  queue_mutex
};

enum class Peer {
  grid_sync,
  tree_barrier,
  cub_reduce,
  cub_scan,
  atomic_sum_f32,
  atomic_sum_f64,
  atomic_sum_ordered,
  grid_sync_neighbours,
  binary_semaphore,
  binary_semaphore_with_gaps
};

/// In ticks: long enough that the lock changes hands each time.
constexpr unsigned kLockGap = 4000;

/// A thread reads the word of the thread half the grid and this many further on.
constexpr unsigned kExchangeOffset = 77;

/// A few bits of each prefix, as a multiple of a half, go into the next scan.
constexpr unsigned kScanBitsKept = 0x007c0000;
constexpr unsigned kScanExponent = 0x41800000;

}  // namespace bench
