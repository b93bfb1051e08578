// Each task has a race unless it is `mended`. Comments mark the two lines, in the order in which an
// ascending schedule comes to them. There are 3 nodes of 2 warps, and `x` has 256 zeros.
#include <reside/program.hpp>

using reside::AtomicRef;
using reside::Grid;
using reside::Node;
using reside::Ordering;
using reside::Scope;
using Words = reside::Span<unsigned>;

static Ordering ordered_if(bool mended) {
  return mended ? Ordering::acquire_release : reside::relaxed;
}

RESIDE_TASK(same_value)(Grid& grid, Words x, bool mended) {
  if (grid.leader() || !mended) x[5] = 1;  // same_value
  return 0U;
}

RESIDE_TASK(lanes)(Grid& grid, Words x, bool mended) {
  x[grid.thread()] = 1;  // lanes 2
  if (mended) grid.node().warp().sync();
  return x[grid.thread() ^ 1];  // lanes 1
}

RESIDE_TASK(shuffle_is_no_barrier)(Grid& grid, Words x, bool mended) {
  x[grid.thread()] = 1;  // shuffle_is_no_barrier 1
  const unsigned lanes = grid.node().warp().sum(1U);
  if (mended) grid.node().warp().sync();
  return x[grid.thread() ^ 1] + lanes;  // shuffle_is_no_barrier 2
}

RESIDE_TASK(warp_barrier_for_node)(Grid& grid, Words /*x*/, bool mended) {
  Node& node = grid.node();
  const auto tile = node.shared<unsigned>(64);
  if (node.thread() == 3) tile[3] = 1;  // warp_barrier_for_node 1
  mended ? node.sync() : node.warp().sync();
  return node.thread() == 40 ? tile[3] : 0;  // warp_barrier_for_node 2
}

RESIDE_TASK(node_barrier_for_grid)(Grid& grid, Words x, bool mended) {
  if (grid.thread() == 7) x[9] = 1;  // node_barrier_for_grid 1
  mended ? grid.sync() : grid.node().sync();
  return grid.thread() == 130 ? x[9] : 0;  // node_barrier_for_grid 2
}

RESIDE_TASK(overwrite)(Grid& grid, Words /*x*/, bool mended) {
  const auto cells = grid.scratch<unsigned>(4);
  const unsigned seen = grid.sum(1U) + cells[2];  // overwrite 2
  mended ? grid.sync() : grid.node().sync();
  if (grid.thread() == 191) cells[2] = seen;  // overwrite 1
  return seen;
}

RESIDE_TASK(between_arrive_and_wait)(Grid& grid, Words x, bool mended) {
  if (grid.leader() && mended) x[0] = 1;
  grid.arrive();
  if (grid.leader() && !mended) x[0] = 1;  // between_arrive_and_wait 1
  grid.wait();
  return grid.thread() == 128 ? x[0] : 0;  // between_arrive_and_wait 2
}

RESIDE_TASK(relaxed_sum)(Grid& grid, Words x, bool mended) {
  if (grid.leader()) x[0] = 1;  // relaxed_sum 1
  const float total = grid.sum(ordered_if(mended), 1.0F);
  return grid.thread() == 64 ? x[0] + static_cast<unsigned>(total) : 0;  // relaxed_sum 2
}

RESIDE_TASK(relaxed_channel)(Grid& grid, Words x, bool mended) {
  reside::Channel<unsigned> channel(ordered_if(mended), grid, grid.scratch<uint64_t>(64), 1);
  if (grid.leader()) {
    x[1] = 1;  // relaxed_channel 1
    channel.send(0, 1);
  }
  return grid.thread() == 64 ? x[channel.receive(0, 0)] : 0;  // relaxed_channel 2
}

RESIDE_TASK(channel_of_another_thread)(Grid& grid, Words x, bool mended) {
  reside::Channel<unsigned> channel(grid, grid.scratch<uint64_t>(64), 1);
  if (grid.thread() == 1) x[1] = 1;  // channel_of_another_thread 1
  if (mended) grid.node().sync();
  if (grid.thread() == 2) channel.send(0, 1);
  return grid.thread() == 64 ? x[channel.receive(0, 0)] : 0;  // channel_of_another_thread 2
}

RESIDE_TASK(after_the_signal)(Grid& grid, Words x, bool mended) {
  reside::Event& event = grid.scratch<reside::Event>(1)[0];
  if (grid.leader() && mended) x[2] = 1;
  if (grid.node().index() == 0) event.signal(grid.node());
  if (grid.leader() && !mended) x[2] = 1;  // after_the_signal 1
  event.wait(grid.node(), 1);
  return grid.thread() == 70 ? x[2] : 0;  // after_the_signal 2
}

template <bool Releases>
static unsigned pass_a_flag(Grid& grid, Words x, bool mended) {
  if (grid.leader()) {
    x[3] = 1;  // flag 1
    AtomicRef(ordered_if(mended || Releases), x[4]).store(1);
  }
  if (grid.thread() != 100) return 0;
  while (AtomicRef(ordered_if(mended || !Releases), x[4]).load() == 0) {
  }
  return x[3];  // flag 2
}

RESIDE_TASK(no_release)(Grid& grid, Words x, bool mended) {
  return pass_a_flag<false>(grid, x, mended);
}
RESIDE_TASK(no_acquire)(Grid& grid, Words x, bool mended) {
  return pass_a_flag<true>(grid, x, mended);
}

RESIDE_TASK(narrow_scope)(Grid& grid, Words x, bool mended) {
  if (mended) AtomicRef(x[6]).fetch_add(grid.thread());
  if (!mended) AtomicRef<unsigned, Scope::node>(x[6]).fetch_add(grid.thread());  // narrow_scope
  return 0U;
}

RESIDE_TASK(plain_beside_atomic)(Grid& grid, Words x, bool mended) {
  AtomicRef(reside::relaxed, x[7]).fetch_add(1);  // plain_beside_atomic 1
  if (mended) grid.sync();
  return grid.thread() == 50 ? x[7] : 0;  // plain_beside_atomic 2
}

RESIDE_TASK(two_locks)(Grid& grid, Words x, bool mended) {
  const auto locks = grid.scratch<reside::SpinMutex<>>(2);
  reside::with_lock(grid.node(), locks[mended ? 0 : grid.thread() % 2], [&] {
    x[8] += 1;  // two_locks
  });
  return 0U;
}

RESIDE_TASK(after_unlock)(Grid& grid, Words x, bool mended) {
  reside::with_lock(grid.node(), grid.scratch<reside::Mutex<>>(1)[0],
                    [&] { x[8] += mended; });  // after_unlock 2
  if (grid.leader() && !mended) x[8] = 0;      // after_unlock 1
  return 0U;
}

RESIDE_TASK(writing_reader)(Grid& grid, Words x, bool mended) {
  auto& semaphore = grid.scratch<reside::SpinSemaphore<4>>(1)[0];
  const auto work = [&] { x[grid.thread() < 2 ? 9 : 10 + grid.thread()] = 1; };  // writing_reader
  // The first to enter waits inside for the second.
  if (grid.thread() < 2 && !mended) {
    reside::with_lock(grid.node(), semaphore, reside::AsReader{}, [&] {
      AtomicRef(reside::relaxed, x[0]).fetch_add(1);
      grid.node().wait_until([&] { return AtomicRef(reside::relaxed, x[0]).load() == 2; });
      work();
    });
  } else if (grid.thread() < 2) {
    reside::with_lock(grid.node(), semaphore, work);
  }
  return 0U;
}

static unsigned tallies[4];

RESIDE_TASK(global)(Grid& grid, Words /*x*/, bool mended) {
  if (grid.node().leader()) tallies[mended ? grid.node().index() : 3] += 1;  // global
  return 0U;
}

RESIDE_TASK(view)(Grid& grid, Words /*x*/, bool mended) {
  grid.view().set<unsigned>(8, mended ? 1 : 1 + grid.thread());  // view
  return 0U;
}

RESIDE_TASK(kept)(Grid& grid, Words /*x*/, bool mended) {
  grid.node().kept<unsigned>(64)[mended ? grid.node().thread() : 2] += 1;  // kept
  return 0U;
}

RESIDE_TASK(one_byte)(Grid& grid, Words x, bool mended) {
  auto* bytes = reinterpret_cast<unsigned char*>(x.data());
  bytes[grid.thread()] = 1;  // one_byte 1
  if (mended) grid.sync();
  return grid.thread() == 191 ? x[1] : 0;  // one_byte 2
}

RESIDE_TASK(memset_of_any_length)(Grid& grid, Words x, bool mended) {
  if (grid.leader()) memset(x.data(), 1, x.size() * 2);  // memset_of_any_length 1
  if (mended) grid.sync();
  return grid.thread() == 9 ? x[100] : 0;  // memset_of_any_length 2
}

RESIDE_TASK(whole_struct)(Grid& grid, Words x, bool mended) {
  struct Big {
    unsigned words[50];
  };
  Big* const bigs = reinterpret_cast<Big*>(x.data());
  if (grid.leader()) bigs[1] = bigs[0];  // whole_struct 1
  if (mended) grid.node().sync();
  if (grid.thread() == 33) x[49] = 2;  // whole_struct 2
  return 0U;
}

RESIDE_TASK(barrier_of_others)(Grid& grid, Words x, bool mended) {
  auto& state = grid.scratch<reside::FlatBarrier::State>(1)[0];
  if (grid.leader()) x[0] = 1;  // barrier_of_others 1
  if (grid.node().index() < (mended ? 3 : 2))
    reside::FlatBarrier(grid, state, reside::NodeSet{0, mended ? 3U : 2U}).sync();
  return grid.node().index() == 2 ? x[0] : 0;  // barrier_of_others 2
}

/// All but one of many readers are ordered before the write.
RESIDE_TASK(one_reader_left)(Grid& grid, Words x, bool mended) {
  const unsigned seen = grid.thread() < 40 ? x[0] : 0;  // one_reader_left 1
  if (grid.thread() < 40) AtomicRef(ordered_if(mended || grid.thread() != 17), x[1]).fetch_add(1);
  if (grid.thread() != 64) return seen;
  grid.node().wait_until([&] { return AtomicRef(x[1]).load() == 40; });
  x[0] = 1;  // one_reader_left 2
  return 0U;
}

RESIDE_TASK(ring_source)(Grid& grid, Words x, bool mended) {
  using Ring = reside::Ring<2, 256>;
  Node& node = grid.node();
  Ring ring(ordered_if(mended), node, node.shared<Ring::State>(1)[0]);
  const Words own = x.subspan(size_t{64} * node.index(), 64);
  if (node.leader()) own[0] = 1;  // ring_source 1
  ring.fetch(own);                // ring_source 2
  return ring.take<unsigned>()[0];
}

// Node tasks, which race only with each other.
RESIDE_TASK(bump_scratch)(Node& node) {
  if (node.leader()) node.scratch<unsigned>(1)[0] += 1;  // bump_scratch
}

RESIDE_TASK(bump)(Node& node, Words x) {
  if (node.leader()) x[0] += 1;  // bump
}

RESIDE_TASK(bump_under_lock)(Node& node, Words x) {
  node.shared<unsigned>(64)[node.thread()] = 1;
  reside::with_lock(node, node.scratch<reside::Mutex<>>(1, 128)[0], [&] { x[0] += 1; });
}

/// Scratch is ordered between two of these only because `x` is.
RESIDE_TASK(bump_both)(Node& node, Words x) {
  if (node.leader()) x[0] = node.scratch<unsigned>(1)[0] += 1;
}

RESIDE_TASK(nothing)(Grid& /*grid*/) {}

// These have no race.
RESIDE_TASK(fill_queue)(Grid& grid, Words queue) {
  reside::with_lock(grid.node(), grid.scratch<reside::Mutex<>>(1)[0],
                    [&] { queue[1 + queue[0]++] = grid.thread(); });
}

RESIDE_TASK(overwrite_after_relaxed_sum)(Grid& grid, Words x) {
  const unsigned total = grid.sum(reside::relaxed, x[(grid.thread() + 64) % 192]);
  x[grid.thread()] = total + 1;
}

/// Long enough for the detector to collect its tables, and to forget events.
RESIDE_TASK(long_run)(Grid& grid, Words x, unsigned steps, bool mended) {
  for (unsigned step = 0; step < steps; ++step) {
    AtomicRef(x[200 + step % 7]).fetch_add(x[199]);
    x[grid.thread()] += 1;
  }
  if (mended) grid.sync();
  if (grid.leader()) x[199] = 1;
}

RESIDE_TASK(different_barriers)(Grid& grid) {
  if (grid.node().index() == 1) {  // NOLINT(bugprone-branch-clone)
    grid.sync();                   // different_barriers
  } else {
    grid.sync();
  }
}
