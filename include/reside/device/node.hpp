// One resident block, as each of its threads sees it.
#pragma once

#include <reside/device/detail/collectives/node_collectives.hpp>
#include <reside/device/resources.hpp>

namespace reside {

/// Every collective of a node, sync included, has this contract.
/// Callers: every thread of the node, at the same call. No barrier is needed between two calls.
/// Ordering: what any thread wrote before it is visible to every thread of the node after it.
/// Deadline: a thread that returns without making the call is a fault that names the line.
class Node : public detail::TaskContext, public detail::NamedCollectives<Node> {
 public:
  using NamedCollectives::exclusive_scan;

  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  RESIDE_DEVICE unsigned index() const { return detail::arch::node_index(); }
  RESIDE_DEVICE unsigned thread() const { return thread_; }
  RESIDE_DEVICE unsigned threads() const { return warps() * detail::kLanes; }
  RESIDE_DEVICE unsigned warps() const { return detail::warps_per_node(); }
  RESIDE_DEVICE bool leader() const { return thread_ == 0; }
  RESIDE_DEVICE Warp warp() const { return Warp(thread_); }

  /// This thread's share of the indices below n: thread, thread + threads, ...
  template <class Integer>
  RESIDE_DEVICE auto range(Integer n) const {
    return Range<decltype(+n)>(thread_, threads(), n);
  }

  /// `count` elements at byte `offset` of the node's shared memory, which starts undefined.
  template <class T>
  RESIDE_DEVICE Span<T> shared(detail::usize count, detail::usize offset = 0,
                               Site site = Site()) const {
    return detail::region<T>(reinterpret_cast<detail::u8*>(&*shared_),
                             detail::node_resources().shared_bytes, count, offset,
                             detail::Cause::shared_region, site);
  }

  /// `count` elements at byte `offset` of the node's kept memory, which is on the chip too. It
  /// starts as zeros and lasts from task to task, until a reset or an upgrade.
  template <class T>
  RESIDE_DEVICE Span<T> kept(detail::usize count, detail::usize offset = 0,
                             Site site = Site()) const {
    const detail::Resources& mesh = detail::node_resources();
    return detail::region<T>(
        reinterpret_cast<detail::u8*>(&*shared_) + detail::padded_bytes(mesh.shared_bytes),
        mesh.kept_bytes, count, offset, detail::Cause::kept_region, site);
  }

  RESIDE_DEVICE void sync(Site site = Site()) {
    detail::gather_warp(detail::Collective::node_sync, 0, site);
    barrier_.sync([] {}, site);
  }

  /// Changes nothing but speed. A compiler keeps in registers all that a loop derives from
  /// `thread()`, and spills it if the loop has many parts. After this call it works such values out
  /// afresh. Callers: all 32 lanes of a warp.
  RESIDE_DEVICE void renew(Site site = Site()) {
    if constexpr (detail::arch::kBranchesAreSlow) {
      detail::gather_warp(detail::Collective::warp_sync, 0, site);
      thread_ = detail::arch::pinned_thread_index();
    }
  }

  /// Reduces each warp, then the warps' results as a warp. `op` must be commutative.
  template <class T, class Op>
  RESIDE_DEVICE T reduce(T value, Op op, Site site = Site()) {
    return detail::settle<Op, true>(detail::reduce_node(barrier_, thread_, value, op, site));
  }

  /// Scans each warp, then the warps' last values; warp w > 0 takes op(scanned total w - 1, own).
  template <class T, class Op>
  RESIDE_DEVICE T inclusive_scan(T value, Op op, Site site = Site()) {
    return detail::scan_node(barrier_, thread_, value, op, site).inclusive;
  }

  /// The inclusive value of the lane below. Lane 0 of warp w > 0 takes scanned total w - 1, and
  /// thread 0 takes `identity`.
  template <class T, class Op>
  RESIDE_DEVICE T exclusive_scan(T value, Op op, T identity, Site site = Site()) {
    return both_scans(value, op, identity, site)[1];
  }

  /// The value that thread `from` gave. All threads name the same one.
  template <class T>
  RESIDE_DEVICE T broadcast(T value, unsigned from, Site site = Site()) {
    static_assert(sizeof(T) <= detail::kMaxCollectiveBytes,
                  "a collective's value has at most 32 bytes");
    if (from >= threads()) detail::fail(detail::Cause::bad_argument, site, from, threads());
    T* slot = barrier_.slots<T>();
    if (thread_ == from) *slot = value;
    detail::gather_warp(detail::Collective::broadcast, sizeof(T), site);
    return barrier_.sync_and_read([&] { return *slot; }, site);
  }

  /// Polls `ready()`, such as a word of the view that the host will set.
  /// Callers: any threads. Ordering: none. Deadline: records a fault, and ends the task.
  template <class Ready>
  RESIDE_DEVICE void wait_until(Ready ready, Site site = Site()) {
    using namespace detail;
    const auto describe = [] { return WaitInfo{Activity::condition}; };
    barrier_.timer().yield(site);
    unsigned* conditions = &node_watch().conditions;
    atomic<kAdd, kRelaxed, Scope::node>(conditions, 1U);
    poll(barrier_.timer(), ready, describe, site);
    atomic<kAdd, kRelaxed, Scope::node>(conditions, ~0U);
  }

 private:
  friend struct detail::Access;
  friend class Grid;
  RESIDE_DEVICE Node() : thread_(detail::arch::pinned_thread_index()) {}

  RESIDE_DEVICE void retire() const { barrier_.retire(thread_); }

  /// The inclusive scan, and the exclusive one.
  template <class T, class Op>
  RESIDE_DEVICE Array<T, 2> both_scans(T value, Op op, T identity, Site site) {
    detail::gather_warp(detail::Collective::exclusive_scan, sizeof(T), site);
    const auto scanned = detail::scan_node(barrier_, thread_, value, op, site);
    const T below = detail::shuffle(scanned.inclusive, warp().lane() - 1);
    return {scanned.inclusive,
            leader() ? identity
                     : detail::settle<Op, false>(warp().lane() == 0 ? scanned.before_warp : below)};
  }

  struct alignas(16) SharedBytes {};

  unsigned thread_;
  detail::Pinned<SharedBytes> shared_{
      *reinterpret_cast<SharedBytes*>(detail::arch::shared_memory())};
  detail::NodeBarrier barrier_;
};

/// Lets the library's other parts make a Node or a Grid and reach its barrier.
struct detail::Access {
  template <class Scope>
  static RESIDE_DEVICE Scope make() {
    return Scope();
  }
  template <class Scope>
  static RESIDE_DEVICE void retire(const Scope& scope) {
    scope.retire();
  }
  template <class T, class Op>
  static RESIDE_DEVICE Array<T, 2> both_scans(Node& node, T value, Op op, T identity, Site site) {
    return node.both_scans(value, op, identity, site);
  }
  static RESIDE_DEVICE Warp own_warp() { return Warp(arch::thread_index()); }
  static RESIDE_DEVICE NodeBarrier& barrier(Node& node) { return node.barrier_; }
  static RESIDE_DEVICE Timer& timer(Node& node) { return node.barrier_.timer(); }
};

}  // namespace reside
