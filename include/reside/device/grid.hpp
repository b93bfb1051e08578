// All nodes together, as each of their threads sees them.
#pragma once

#include <reside/device/detail/collectives/grid_gather.hpp>
#include <reside/device/detail/sum/grid_sum.hpp>
#include <reside/device/detail/sum/term_batches.hpp>
#include <reside/device/detail/sync/default_barrier.hpp>
#include <reside/device/node.hpp>

namespace reside {
namespace detail {

struct GridLocal {
  DefaultBarrier barrier;
  GridState* state;
};

RESIDE_DEVICE GridLocal& grid_local() { return arch::node_local<GridLocal, kGridLocal>(); }

/// Differs between grids that run at the same time, as each has its own state. It has 40 bits.
RESIDE_DEVICE u64 grid_id() {
  constexpr u32 kShift = 17;
  static_assert(sizeof(GridState) >= 1U << kShift);
  return reinterpret_cast<usize>(grid_local().state) >> kShift;
}

/// Callers: every thread of every node, at the start of a launch.
RESIDE_DEVICE void open_grid(GridState& state, u32 thread) {
  if (thread < kLanes) open_sums(state.sum, thread);
  if (thread == 0) {
    grid_local().barrier.open(state.barrier);
    grid_local().state = &state;
  }
  if (arch::grid_is_cluster()) arch::sync_cluster();
  arch::sync_node();
}

template <class T>
inline constexpr bool kArray = false;
template <class T, unsigned N>
inline constexpr bool kArray<Array<T, N>> = true;

}  // namespace detail

/// Every collective of a grid has this contract.
/// Callers: every thread of every node, in the same order. All nodes are resident.
/// Ordering: what any thread wrote before it is visible to every thread after it. A relaxed sum
/// orders memory only within each node. Still, the reads that its values depend on are complete, so
/// their places may be overwritten.
/// Deadline: records a fault that names the missing nodes, and ends the task.
class Grid : public detail::TaskContext, public detail::NamedCollectives<Grid> {
 public:
  using NamedCollectives::exclusive_scan;
  using NamedCollectives::sum;

  Grid(const Grid&) = delete;
  Grid& operator=(const Grid&) = delete;

  RESIDE_DEVICE Node& node() { return node_; }
  RESIDE_DEVICE unsigned thread() const { return node_.index() * node_.threads() + node_.thread(); }
  RESIDE_DEVICE unsigned threads() const { return nodes() * node_.threads(); }
  RESIDE_DEVICE bool leader() const { return thread() == 0; }

  /// This thread's share of the indices below n: thread, thread + threads, ...
  template <class Integer>
  RESIDE_DEVICE auto range(Integer n) const {
    return Range<decltype(+n)>(thread(), threads(), n);
  }

  /// Waits until every node of the grid has arrived.
  RESIDE_DEVICE void sync(Site site = Site()) { barrier(detail::Activity::grid_barrier, site); }

  /// sync in two halves, for work that needs no other node in between. What a thread wrote before
  /// arrive is visible to every thread after wait. No other grid collective may come between them.
  RESIDE_DEVICE void arrive(Site site = Site()) {
    expect_arrived(false, site);
    announce(site);
    arrived_ = true;
  }

  RESIDE_DEVICE void wait(Site site = Site()) {
    expect_arrived(true, site);
    arrived_ = false;
    const detail::WaitInfo doing = next_step(detail::Activity::grid_barrier, site);
    detail::gather_warp(detail::Collective::grid_wait, 0, site);
    await_nodes(local_->barrier.arrival(barriers_), node_.thread(), doing, site);
    node_.barrier_.rejoin(site);
  }

  /// Whether the nodes are one cluster, so that the barrier runs in the cluster's hardware.
  RESIDE_DEVICE bool is_cluster() const { return detail::arch::grid_is_cluster(); }

  /// The exact sum of the nodes' sums, rounded once. Up to four travel in one Array. All threads
  /// give the same `ordering`.
  template <class T>
  RESIDE_DEVICE T sum(Ordering ordering, T value, Site site = Site()) {
    if constexpr (detail::kArray<T>) {
      detail::gather_warp(detail::Collective::grid_reduce, sizeof(T), site);
      const auto window = window_for(value);
      const T* slots =
          detail::reduce_into_slots(node_.barrier_, node_.thread(), value, Sum{}, site);
      const auto word = [&] {
        return detail::word_of(window, detail::reduce_slots(slots, Sum{}, lane()), lane());
      };
      return receive_sums(value, window, send_words(ordering, window, word, site), site);
    } else {
      return sum(ordering, Array<T, 1>{value}, site)[0];
    }
  }

  /// With Sum, the same as `sum`.
  template <class T, class Op>
  RESIDE_DEVICE T reduce(T value, Op op, Site site = Site()) {
    if constexpr (detail::kSame<Op, Sum>) {
      return sum(Ordering::acquire_release, value, site);
    } else {
      const T* values = gather(node_.reduce(value, op, site), node_.leader(), node_.index(), site);
      return detail::reduce_values(values, nodes(), op, lane());
    }
  }

  /// The sum of f(i) for i below n, with the same bits for any number of nodes and warps: each 32
  /// consecutive terms are reduced as a warp, and those results are added exactly and rounded once.
  /// f returns a number or an Array. It is called once for each i, on the thread to which `range`
  /// gives i, so it may also write its own elements, which count as written before the sum.
  /// An n above 2^36 is a fault. It also looks at the deadline between the terms.
  template <class Integer, class Term>
  RESIDE_DEVICE auto sum_over(Integer n, Term f, Site site = Site()) {
    return sum_over(Ordering::acquire_release, n, f, site);
  }

  template <class Integer, class Term>
  RESIDE_DEVICE auto sum_over(Ordering ordering, Integer n, Term f, Site site = Site()) {
    using Index = decltype(+n);
    if constexpr (detail::kArray<decltype(detail::copy_of(f(Index{})))>) {
      return sum_terms(ordering, +n, f, site);
    } else {
      return sum_terms(ordering, +n, [&](Index i) { return Array{f(i)}; }, site)[0];
    }
  }

  /// Scans each node, then the nodes' last values; node k > 0 takes op(scanned total k - 1, own).
  template <class T, class Op>
  RESIDE_DEVICE T inclusive_scan(T value, Op op, Site site = Site()) {
    const T own = node_.inclusive_scan(value, op, site);
    const T before = scan_nodes(own, op, site);
    return node_.index() == 0 ? own : detail::settle<Op, false>(op(before, own));
  }

  /// Node k > 0 takes op(scanned total k - 1, the node's exclusive scan), and its thread 0 that
  /// total.
  template <class T, class Op>
  RESIDE_DEVICE T exclusive_scan(T value, Op op, T identity, Site site = Site()) {
    const T own = node_.exclusive_scan(value, op, identity, site);
    const T before = scan_nodes(node_.inclusive_scan(value, op, site), op, site);
    if (node_.index() == 0) return own;
    return detail::settle<Op, false>(node_.leader() ? before : op(before, own));
  }

  /// The value that the grid's thread `from` gave. All threads name the same one.
  template <class T>
  RESIDE_DEVICE T broadcast(T value, unsigned from, Site site = Site()) {
    if (from >= threads()) detail::fail(detail::Cause::bad_argument, site, from, threads());
    return *gather(value, thread() == from, 0, site);
  }

 protected:
  // NOLINTNEXTLINE(modernize-use-equals-default): nvcc would make that a host function too.
  RESIDE_DEVICE Grid() {}

 private:
  friend struct detail::Access;
  template <class T, unsigned N>
  friend class ExactSum;

  /// Sums between their send and their receive.
  template <unsigned N>
  struct Flight {
    Ordering ordering;
    detail::WaitInfo doing;
    detail::Trip<N> trip;
  };

  RESIDE_DEVICE void retire() const {
    using namespace detail;
    expect_arrived(false, Site("", 0));
    node_.retire();
    if (barriers_ == 0) return;
    if constexpr (arch::kHasGate) {
      arch::sync_warp();
      // With one node barrier each, a warp's node.sync() would pass for the others' sync().
      const unsigned weight = node_.leader() ? 1 - node_.warps() : 1;
      if (lane() == 0)
        atomic<kAdd, kRelaxed, Scope::node>(&node_watch().uneven, weight * barriers_);
    }
    if (node_.leader()) local_->barrier.advance(barriers_);
  }

  RESIDE_DEVICE unsigned lane() const { return node_.warp().lane(); }

  RESIDE_DEVICE void expect_arrived(bool expected, Site site) const {
    if (arrived_ != expected) detail::fail(detail::Cause::unpaired_barrier, site);
  }

  RESIDE_DEVICE detail::WaitInfo next_step(detail::Activity activity, Site site) {
    expect_arrived(false, site);
    const detail::WaitInfo doing{activity, ++steps_, 0, nodes()};
    RESIDE_NOTE(grid_step = {doing, site});
    return doing;
  }

  RESIDE_DEVICE void barrier(detail::Activity activity, Site site) {
    const detail::WaitInfo doing = next_step(activity, site);
    await_nodes(announce(site), node_.thread(), doing, site);
    if constexpr (!detail::arch::kHasGate) node_.barrier_.rejoin(site);
  }

  RESIDE_DEVICE detail::Arrival announce(Site site) {
    const detail::Arrival arrival = local_->barrier.arrival(barriers_);
    detail::gather_warp(detail::Collective::grid_barrier, 0, site);
    node_.barrier_.sync([&] { local_->barrier.arrive(barriers_, arrival, node_.thread()); }, site);
    return arrival;
  }

  RESIDE_DEVICE void await_nodes(detail::Arrival arrival, unsigned thread, detail::WaitInfo doing,
                                 Site site) {
    local_->barrier.wait(
        barriers_++, arrival, thread, barrier_pace_, node_.barrier_.timer(), [&] { return doing; },
        site);
  }

  template <class T>
  RESIDE_DEVICE const T* gather(T value, bool writes, unsigned slot, Site site) {
    static_assert(sizeof(T) <= detail::kMaxCollectiveBytes,
                  "a collective's value has at most 32 bytes");
    T* values = reinterpret_cast<T*>(local_->state->gather.bytes[barriers_ % 2]);
    if (writes) values[slot] = value;
    barrier(detail::Activity::grid_collective, site);
    // The callers shuffle next, so they must notice a lane that has left.
    if constexpr (detail::arch::kHasGate) node_.barrier_.rejoin(site);
    return values;
  }

  /// The scanned total of the nodes below this one; meaningless in node 0.
  template <class T, class Op>
  RESIDE_DEVICE T scan_nodes(T inclusive, Op op, Site site) {
    const T* totals = gather(inclusive, node_.thread() == node_.threads() - 1, node_.index(), site);
    return detail::scan_values(totals, node_.index() == 0 ? 0 : node_.index() - 1, op, lane());
  }

  template <class T, unsigned N>
  RESIDE_DEVICE detail::Window<N> window_for(Array<T, N> /*like*/) const {
    return {*sums_, lane()};
  }

  /// A sum publishes writes through a grid barrier that runs beside it. The last warp takes the
  /// first one's place in that barrier, so that the sum's words don't wait for the fence.
  RESIDE_DEVICE unsigned thread_beside_sum() const {
    return node_.warp().index() == node_.warps() - 1 ? lane() : node_.thread() + detail::kLanes;
  }

  /// After a node barrier, warp 0 sends `word()` to the other nodes.
  template <unsigned N, class Word>
  RESIDE_DEVICE Flight<N> send_words(Ordering ordering, detail::Window<N> /*like*/, Word word,
                                     Site site) {
    Flight<N> flight{
        ordering, next_step(detail::Activity::grid_collective, site), {*sums_, lane()}};
    const detail::Arrival arrival = local_->barrier.arrival(barriers_);
    RESIDE_NOTE(sums_sent += 1);
    node_.barrier_.sync(
        [&] {
          if (node_.thread() < detail::kLanes) flight.trip.send(word());
          if (ordering != relaxed) local_->barrier.arrive(barriers_, arrival, thread_beside_sum());
        },
        site);
    return flight;
  }

  /// The same for the total of all warps' windows.
  template <unsigned N>
  RESIDE_DEVICE Flight<N> send_windows(Ordering ordering, detail::Window<N> window, Site site) {
    detail::gather_warp(detail::Collective::grid_sum_over, 0, site);
    detail::deposit_window(*sums_, window.word(), lane());
    return send_words(
        ordering, window, [&] { return detail::collect_windows(*sums_, node_.thread()); }, site);
  }

  struct Unseen {
    RESIDE_DEVICE void operator()(unsigned /*window*/, detail::i64 /*word*/) const {}
  };

  /// Each lane of warp 0 shows `seen` its word of the totals, and where that one's window starts.
  template <class T, unsigned N, class Seen = Unseen>
  RESIDE_DEVICE Array<T, N> receive_sums(Array<T, N> sums, detail::Window<N> window,
                                         const Flight<N>& flight, Site site, Seen seen = {}) {
    if (node_.thread() < detail::kLanes) {
      const detail::i64 total =
          flight.trip.receive(sum_pace_, node_.barrier_.timer(), flight.doing, site);
      detail::finish_sums<T>(*sums_, window.first_digit(), total, lane(), flight.doing, site);
      seen(window.first_digit(), total);
    }
    if (flight.ordering != relaxed)
      await_nodes(local_->barrier.arrival(barriers_), thread_beside_sum(), flight.doing, site);
    RESIDE_NOTE(sums_received += 1);
    return node_.barrier_.rejoin_and_read(
        [&] {
          RESIDE_UNROLL
          for (unsigned i = 0; i < N; ++i)
            sums[i] = detail::bit_cast<T>(static_cast<detail::Bits<T>>(
                sums_->results[i * detail::kSumWords + detail::kWindowDigits]));
          return sums;
        },
        site);
  }

  template <class Index, class Terms>
  RESIDE_DEVICE auto sum_terms(Ordering ordering, Index n, Terms f, Site site) {
    auto sums = Sum::identity(decltype(detail::copy_of(f(Index{}))){});
    detail::Timer& timer = node_.barrier_.timer();
    if constexpr (detail::kFloat<decltype(+sums[0])>) {
      detail::gather_warp(detail::Collective::grid_sum_over, sizeof(sums), site);
      auto window = window_for(sums);
      detail::in_batches(n, threads(), timer, site, [&](Index first, unsigned count) {
        for (unsigned i = thread(); i - lane() < count; i += threads())
          window.add_lanes(i < count ? f(first + static_cast<Index>(i)) : sums);
      });
      return receive_sums(sums, window, send_windows(ordering, window, site), site);
    } else {
      detail::in_batches(n, threads(), timer, site, [&](Index first, unsigned count) {
        for (unsigned i = thread(); i < count; i += threads())
          sums = Sum{}(sums, f(first + static_cast<Index>(i)));
      });
      return sum(ordering, sums, site);
    }
  }

  Node node_;
  detail::Pinned<detail::GridLocal> local_{detail::grid_local()};
  detail::Pinned<detail::SumLocal> sums_{detail::sum_local()};
  unsigned steps_ = 0;
  unsigned barriers_ = 0;
  detail::Pace barrier_pace_;
  detail::Pace sum_pace_;
  bool arrived_ = false;
};

}  // namespace reside
