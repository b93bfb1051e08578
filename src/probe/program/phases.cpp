// Phases in one resident kernel, and as a task each. `link` chooses the loop, and the last four
// constants are a Form.
#include "common.hpp"
#include "phase.hpp"

using reside::Scope;
using reside::detail::atomic, reside::detail::kAdd, reside::detail::kLoad, reside::detail::kRelaxed;

RESIDE_CONSTANT(u32, link, 0);
RESIDE_CONSTANT(bool, fences, true);
RESIDE_CONSTANT(bool, streams, true);
RESIDE_CONSTANT(bool, keeps_state, true);
RESIDE_CONSTANT(bool, surely_on_chip, false);
RESIDE_CONSTANT(u32, depth, 8);

namespace {

constexpr Link kLink = static_cast<Link>(link);
using Work = PhaseWork<Form{streams, keeps_state, surely_on_chip, depth}>;

/// The grid barrier's counter with relaxed atomics, so it orders no memory. Wrong on purpose.
class UnfencedBarrier {
 public:
  UnfencedBarrier(Node& node, u32* counter) : node_(node), counter_(counter) {}

  void arrive() {
    node_.sync();
    if (node_.leader()) atomic<kAdd, kRelaxed, Scope::device>(counter_, 1U);
    target_ += node_.nodes();
  }

  void wait() {
    if (node_.leader())
      node_.wait_until([&] { return atomic<kLoad, kRelaxed, Scope::device>(counter_) >= target_; });
    node_.sync();
  }

 private:
  Node& node_;
  u32* counter_;
  u32 target_ = 0;
};

/// A thread's side of all phases. Each phase has the next chunk of the data, until that runs out.
class Phases {
 public:
  Phases(const Node& node, Span<const u32> data, Shares chunk, Quad* state, u32 state_quads,
         u32 seed, u32 steps)
      : place(place_of(node)),
        seed(seed),
        steps(steps),
        work_(place, chunk, state, state_quads),
        data_(reinterpret_cast<const Quad*>(data.data())),
        last_offset_(data.size() / 4 - chunk.total),
        chunk_quads_(chunk.total) {
    work_.start(data_);
  }

  u32 work(u32 step) { return work_.finish(increment(seed, step)); }

  /// The last step loads its own chunk again, from the cache, which is cheaper than a branch in
  /// all.
  void start_after(u32 step) {
    const u32 next = offset_ + chunk_quads_ > last_offset_ ? 0 : offset_ + chunk_quads_;
    offset_ = step + 1 < steps ? next : offset_;
    work_.start(data_ + offset_);
  }

  const Place place;
  const u32 seed;
  const u32 steps;

 private:
  Work work_;
  const Quad* data_;
  u32 last_offset_;
  u32 chunk_quads_;
  u32 offset_ = 0;
};

template <class Barrier>
u32 link_all(Node& node, Barrier& barrier, Phases& phases, u32* mail, u32& stale) {
  Tokens tokens(phases.place, mail, phases.seed);
  u32 checksum = 0;
  for (u32 step = 0; step < phases.steps; ++step) {
    const u32 sum = phases.work(step);
    stale += tokens.stale() ? 1 : 0;
    checksum += node.sum(sum);
    tokens.publish(step);
    barrier.arrive();
    phases.start_after(step);
    barrier.wait();
    tokens.collect(step);
  }
  if (tokens.stale()) ++stale;
  return node.leader() ? checksum : 0;
}

u32 link_neighbours(Grid& grid, Phases& phases, Span<u32> mail, u32& stale) {
  const Place place = phases.place;
  reside::Channel<u32> channel(reside::relaxed, grid,
                               Span<u64>(reinterpret_cast<u64*>(mail.data()), mail.size() / 2),
                               kHaloWords);
  const reside::Array senders{block_below(place), block_above(place)};
  u32 checksum = 0;
  for (u32 step = 0; step < phases.steps; ++step, channel.next()) {
    checksum += phases.work(step);
    grid.node().sync();
    if (place.thread < kHaloWords)
      channel.send(place.thread, halo_word(phases.seed, step, place.block, place.thread));
    phases.start_after(step);
    if (place.thread < kHaloWords) {
      const auto both = channel.receive(senders, reside::Array{place.thread, place.thread});
      stale += halos_are_stale(place, phases.seed, step, both[0], both[1]) ? 1 : 0;
    }
  }
  return checksum;
}

/// The sum is of doubles, as a solver's is, and exact.
u32 exact_sum(Grid& grid, u32 value) {
  return static_cast<u32>(static_cast<u64>(grid.sum(reside::relaxed, static_cast<double>(value))));
}

u32 link_sum(Grid& grid, Phases& phases) {
  u32 checksum = 0;
  for (u32 step = 0; step < phases.steps; ++step) {
    const u32 sum = phases.work(step);
    phases.start_after(step);
    checksum += exact_sum(grid, sum);
  }
  return grid.node().leader() ? checksum : 0;
}

u32 run_linked(Grid& grid, Phases phases, Span<u32> mail, u32& stale) {
  if constexpr (kLink == Link::neighbours) return link_neighbours(grid, phases, mail, stale);
  if constexpr (kLink == Link::sum) return link_sum(grid, phases);
  if constexpr (kLink == Link::all && fences)
    return link_all(grid.node(), grid, phases, mail.data(), stale);
  if constexpr (kLink == Link::all && !fences) {
    UnfencedBarrier barrier(grid.node(), &mail[mail.size() - 1]);
    return link_all(grid.node(), barrier, phases, mail.data(), stale);
  }
  return 0;
}

Quad* own_state(const Node& node, Span<u32> state, Shares shares) {
  return reinterpret_cast<Quad*>(state.data()) + shares.first(node.index());
}

}  // namespace

RESIDE_TASK(all_phases)(Grid& grid, Span<const u32> data, u32 chunk_quads, u32 chunk_share,
                        Span<u32> state, u32 state_share, bool on_chip, Span<u32> mail,
                        Span<u32> sums, Span<u32> stale, u32 seed, u32 steps) {
  if constexpr (kLink == Link::none) return;
  Node& node = grid.node();
  const Shares state_shares{static_cast<u32>(state.size() / 4), state_share};
  const u32 count = state_shares.count(node.index());
  Quad* home = own_state(node, state, state_shares);
  const u32 kept_count = on_chip ? count : 0;
  Quad* kept = node.shared<Quad>(kept_count).data();
  for (const u32 i : node.range(kept_count)) kept[i] = home[i];
  node.sync();
  Quad* own = on_chip ? kept : home;
  // Or the compiler works out the address again for each access.
  if constexpr (surely_on_chip) own = &*reside::detail::Pinned<Quad>(*kept);
  u32 stale_here = 0;
  deposit(grid, sums,
          run_linked(grid, {node, data, {chunk_quads, chunk_share}, own, count, seed, steps}, mail,
                     stale_here));
  stale[grid.thread()] = stale_here;
  node.sync();
  for (const u32 i : node.range(kept_count)) home[i] = kept[i];
}

RESIDE_TASK(one_phase)(Grid& grid, Span<const u32> chunk, u32 chunk_share, Span<u32> state,
                       u32 state_share, Span<u32> sums, u32 amount, bool answer) {
  if constexpr (kLink != Link::none) return 0U;
  const Node& node = grid.node();
  const Shares shares{static_cast<u32>(state.size() / 4), state_share};
  Work work(place_of(node), {static_cast<u32>(chunk.size() / 4), chunk_share},
            own_state(node, state, shares), shares.count(node.index()));
  work.start(reinterpret_cast<const Quad*>(chunk.data()));
  const u32 sum = work.finish(amount);
  if (answer) return exact_sum(grid, sum);
  deposit(grid, sums, sum);
  return 0U;
}

/// Pushes other data out of the caches.
RESIDE_TASK(evict)(Grid& grid, Span<const u32> words, Span<u32> sums) {
  const u32 quads = words.size() / 4;
  ChunkReader<4, true> reader(place_of(grid.node()), {quads, quads / grid.nodes()});
  reader.start(reinterpret_cast<const Quad*>(words.data()));
  deposit(grid, sums, reader.finish());
}
