// Atomic operations on a program's own integers.
#pragma once

#include <reside/device/arch/addresses.hpp>
#include <reside/device/resources.hpp>

namespace reside {

/// As std::atomic_ref, for a 32- or 64-bit integer in a buffer, in scratch, in a global variable,
/// or in shared or kept memory. Sums wrap. With Scope::node it is atomic only among the threads of
/// one node, and orders memory only for them.
/// Callers: any thread by itself. On an AMD GPU, none may spin for a lane of its own wave.
/// Ordering: a load acquires, a store releases, and an update does both. After
/// `AtomicRef(reside::relaxed, x)` they order nothing, and cost much less.
/// Deadline: in a program, a loop of them records a fault that names its line, and ends the task.
template <class T, Scope S = Scope::device>
class AtomicRef {
  using Value = detail::Operand<T>;
  static_assert(!detail::kFloat<Value>,
                "an atomic sum of floats would vary from run to run. Use reside::scatter_add or "
                "reside::AtomicSum, whose results don't depend on the order");
  static_assert(detail::kFloat<Value> || (detail::kInteger<Value> && sizeof(T) >= 4),
                "an AtomicRef takes a 32- or 64-bit integer");
  static_assert(S != Scope::system, "no update is atomic with the host: use the view");

 public:
  RESIDE_DEVICE explicit AtomicRef(T& place, Site site = Site())
      : AtomicRef(Ordering::acquire_release, place, site) {}
  RESIDE_DEVICE AtomicRef(Ordering ordering, T& place, Site site = Site())
      : place_(&place), ordering_(ordering), site_(site) {}

  RESIDE_DEVICE Value load() const { return access<detail::kLoad>(); }
  RESIDE_DEVICE void store(Value value) const { access<detail::kStore>(value); }

  /// Writes `desired` if the place holds `expected`. If not, `expected` becomes what it holds.
  /// It never fails without that cause.
  RESIDE_DEVICE bool compare_exchange(Value& expected, Value desired) const {
    const Value wanted = expected;
    const Value found = access<detail::kCompareExchange>(wanted, desired);
    if (found != wanted) expected = found;
    return found == wanted;
  }
  RESIDE_DEVICE bool compare_exchange_strong(Value& expected, Value desired) const {
    return compare_exchange(expected, desired);
  }
  RESIDE_DEVICE bool compare_exchange_weak(Value& expected, Value desired) const {
    return compare_exchange(expected, desired);
  }

  // Each returns what the place held before.
  RESIDE_DEVICE Value exchange(Value value) const { return access<detail::kExchange>(value); }
  RESIDE_DEVICE Value fetch_add(Value value) const { return access<detail::kFetchAdd>(value); }
  RESIDE_DEVICE Value fetch_sub(Value value) const {
    return fetch_add(static_cast<Value>(0 - static_cast<detail::Bits<Value>>(value)));
  }
  RESIDE_DEVICE Value fetch_min(Value value) const { return access<detail::kFetchMin>(value); }
  RESIDE_DEVICE Value fetch_max(Value value) const { return access<detail::kFetchMax>(value); }
  RESIDE_DEVICE Value fetch_and(Value value) const { return access<detail::kFetchAnd>(value); }
  RESIDE_DEVICE Value fetch_or(Value value) const { return access<detail::kFetchOr>(value); }

 private:
  template <detail::AtomicOp Op>
  RESIDE_DEVICE Value access(Value a = 0, Value b = 0) const {
    using namespace detail;
    static_assert(Op == kLoad || kSame<T, Value>, "a const integer can only be loaded");
    // A program's loops for NVIDIA get polls of their own, which cost less.
    if constexpr (Op != kStore && !arch::kBranchesAreSlow) break_spin(site_);
    if constexpr (S == Scope::device) {
      // Only its own node can reach the memory on a chip.
      if (!arch::is_shared(place_))
        return access_within<Op, Scope::device>(arch::in_any_memory(place_), a, b);
    }
    return access_within<Op, Scope::node>(place_, a, b);
  }

  template <detail::AtomicOp Op, Scope Within>
  RESIDE_DEVICE Value access_within(T* place, Value a, Value b) const {
    using namespace detail;
    constexpr MemoryOrder kOrder = Op == kLoad ? kAcquire : Op == kStore ? kRelease : kAcqRel;
    return ordering_ == relaxed ? atomic<Op, kRelaxed, Within>(place, a, b)
                                : atomic<Op, kOrder, Within>(place, a, b);
  }

  T* place_;
  Ordering ordering_;
  Site site_;
};

}  // namespace reside
