// Code for a whole warp, which runs in vector instructions on the CPU.
// docs/reference/whole-warp.md is the reference.
#pragma once

#include <reside/device/lanes.hpp>

namespace reside {

template <class Body>
RESIDE_DEVICE auto whole_warp(Warp warp, Body body, Site site = Site());

/// What the body of `whole_warp` works with.
///
/// Memory is a Span, whose indices are checked, or a pointer. `at` is each lane's index, or one
/// integer: lane i then has the index `at + i`. A lane outside the mask touches nothing.
/// The collectives have the bits and the contracts of Warp's.
class WholeWarp {
 public:
  /// Whether one thread runs the body for all lanes. Only speed may depend on it.
  static constexpr bool kInVectors = detail::lanes::kInVectors;

  RESIDE_LANEWISE Lanes<unsigned> lane() const { return wrap(detail::lanes::numbers(warp_)); }
  /// Each lane's `node.thread()`.
  RESIDE_LANEWISE Lanes<unsigned> thread() const {
    return wrap(detail::lanes::splat(warp_.index() * detail::kLanes)) | lane();
  }

  /// True in lane i if bit i is set. `ballot` is the reverse.
  RESIDE_LANEWISE Lanes<bool> mask(unsigned bits, Site site = Site()) const {
    return wrap(detail::lanes::from_bits(warp_, plain(bits, site)));
  }
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): it needs a region.
  RESIDE_LANEWISE unsigned ballot(Lanes<bool> mask, Site site = Site()) const {
    return detail::lanes::ballot(mask.pack_, site);
  }

  /// A lane outside the mask gets zeros.
  template <class Memory, class At>
  RESIDE_LANEWISE auto load(Memory from, const At& at, Lanes<bool> mask = all(),
                            Site site = Site()) const {
    return wrap(detail::lanes::load(warp_, plain(from, site), place(at, site), mask.pack_, site));
  }

  /// As reside::load_once.
  template <class Memory>
  RESIDE_LANEWISE auto load_once(Memory from, detail::usize first, Site site = Site()) const {
    using T = detail::lanes::Element<Memory>;
    static_assert(sizeof(T) == alignof(T) && (sizeof(T) == 4 || sizeof(T) == 8),
                  "load_once takes an aligned value of 4 or 8 bytes");
    return wrap(detail::lanes::load_once(warp_, plain(from, site), plain(first, site), site));
  }

  /// In vectors, starts to bring 64 bytes to the cache. Any address will do.
  static RESIDE_LANEWISE void prefetch(const void* address) { detail::lanes::prefetch(address); }

  /// `value` converts to Lanes of the elements. If the parameter had that type, NVRTC would
  /// give a fault this line, and not the caller's.
  template <class Memory, class At, class Value>
  RESIDE_LANEWISE void store(Memory to, const At& at, const Value& value, Lanes<bool> mask = all(),
                             Site site = Site()) const {
    using T = detail::lanes::Element<Memory>;
    if constexpr (detail::kHasLanes<Value>) {
      static_assert(detail::kSame<Value, Lanes<T>>, "a store takes Lanes of the memory's elements");
      detail::lanes::store(warp_, plain(to, site), place(at, site), value.pack_, mask.pack_, site);
    } else {
      store(to, at, Lanes<T>(value, site), mask, site);
    }
  }

  /// `function(values...)` in each lane, on that lane's plain values, in no particular order.
  template <class Function, class... T>
  RESIDE_LANEWISE auto map(Function function, const Lanes<T>&... values) const {
    return wrap(detail::lanes::map(function, values.pack_...));
  }

  /// The same for its effects, in the lanes of the mask.
  template <class Function, class... T>
  RESIDE_LANEWISE void each(Lanes<bool> mask, Function function, const Lanes<T>&... values) const {
    detail::lanes::each(mask.pack_, function, values.pack_...);
  }

  RESIDE_LANEWISE void sync(Site site = Site()) const { detail::lanes::sync(warp_, site); }

  template <class T, class Op>
  RESIDE_LANEWISE T reduce(const Lanes<T>& value, Op op, Site site = Site()) const {
    return detail::lanes::reduce(warp_, value.pack_, op, site);
  }
  template <class T>
  RESIDE_LANEWISE T sum(const Lanes<T>& value, Site site = Site()) const {
    return reduce(value, Sum{}, site);
  }

  template <unsigned Widest = detail::kLanes, class T>
  RESIDE_LANEWISE Lanes<T> sum_groups(const Lanes<T>& value, unsigned width,
                                      Site site = Site()) const {
    return wrap(detail::lanes::sum_groups<Widest>(warp_, value.pack_, width, site));
  }

  template <class T, unsigned N>
  RESIDE_LANEWISE Lanes<T> sum_spread(const Array<Lanes<T>, N>& values, Site site = Site()) const {
    return wrap(detail::lanes::sum_spread(warp_, packs(values), site));
  }

  /// As `sum.add(terms)`.
  template <class T, unsigned N>
  RESIDE_LANEWISE void add_to(ExactSum<T, N>& sum, const Array<Lanes<T>, N>& terms,
                              Site site = Site()) const {
    detail::lanes::add_to(sum, packs(terms), site);
  }

  /// The value of one lane, or for each lane that of the lane that it names.
  template <class T>
  RESIDE_LANEWISE T broadcast(const Lanes<T>& value, unsigned from, Site site = Site()) const {
    return detail::lanes::broadcast(warp_, value.pack_, plain(from, site), site);
  }
  template <class T>
  RESIDE_LANEWISE Lanes<T> broadcast(const Lanes<T>& value, const Lanes<unsigned>& from,
                                     Site site = Site()) const {
    return wrap(detail::lanes::permute(warp_, value.pack_, from.pack_, site));
  }

 private:
  template <class Body>
  friend RESIDE_DEVICE auto whole_warp(Warp warp, Body body, Site site);

  RESIDE_LANEWISE explicit WholeWarp(Warp warp) : warp_(warp) {}

  template <class T>
  static RESIDE_LANEWISE Lanes<T> wrap(const detail::lanes::Pack<T>& pack) {
    return Lanes<T>(pack);
  }
  static RESIDE_LANEWISE Lanes<bool> all() { return wrap(detail::lanes::splat(true)); }

  template <class T>
  static RESIDE_LANEWISE T plain(T value, Site site) {
    return detail::lanes::uniform(value, site);
  }

  template <class Integer>
  static RESIDE_LANEWISE detail::usize place(Integer first, Site site) {
    return plain(detail::Index(first).value, site);
  }
  template <class Integer>
  static RESIDE_LANEWISE const detail::lanes::Pack<Integer>& place(const Lanes<Integer>& indices,
                                                                   Site /*site*/) {
    static_assert(Lanes<Integer>::kInteger, "an index is a 32- or 64-bit integer");
    return indices.pack_;
  }

  template <class T, unsigned N>
  static RESIDE_LANEWISE auto packs(const Array<Lanes<T>, N>& values) {
    Array<detail::lanes::Pack<T>, N> all;
    RESIDE_UNROLL
    for (unsigned i = 0; i < N; ++i) all[i] = values[i].pack_;
    return all;
  }

  Warp warp_;
};

/// Calls `body(WholeWarp)`: in every lane on a GPU, where that costs nothing, and once for all
/// lanes on the CPU. Every lane gets what it returns, which is plain and has up to 32 bytes.
///
/// So whatever differs between lanes must be a Lanes. The body changes no plain variable outside
/// itself, and calls no collective but those of WholeWarp.
/// Callers: all 32 lanes of the warp, at the same call.
/// Ordering: none for memory, except in sync.
/// Deadline: as for any code of a task.
template <class Body>
RESIDE_DEVICE auto whole_warp(Warp warp, Body body, Site site) {
  static_assert(!detail::kHasLanes<decltype(body(WholeWarp(warp)))>,
                "a region returns a plain value: keep Lanes in a variable outside it");
  return detail::lanes::run(warp, [&] { return body(WholeWarp(warp)); }, site);
}

}  // namespace reside
