// Loads and stores of all 32 lanes. A run of neighbouring elements moves as vectors, and anything
// else lane by lane, in a short loop. A call would cost more, as it spills every vector.
#pragma once

#include <reside/device/detail/lanes/vector_values.hpp>

namespace reside::detail::lanes {

template <class T>
RESIDE_LANEWISE Pack<T> read_run(const T* from) {
  return by_parts<T>(
      [&](u32 i) { return read<typename Pack<T>::Part>(from + usize{i} * Pack<T>::kWidth); });
}

template <class T>
RESIDE_LANEWISE void write_run(T* to, const Pack<T>& value) {
  RESIDE_UNROLL
  for (u32 i = 0; i < Pack<T>::kParts; ++i) {
    const auto part = value.parts[i];
    __builtin_memcpy(to + usize{i} * Pack<T>::kWidth, &part, sizeof(part));
  }
}

/// Where the lanes' elements lie, as a copy in memory that leaves the original in registers.
template <class I>
struct Scattered {
  RESIDE_LANEWISE explicit Scattered(const Pack<I>& at) { write_run(indices, at); }
  usize operator[](usize lane) const { return static_cast<usize>(indices[lane]); }

  alignas(arch::kVectorBytes) I indices[kLanes];
};

struct Consecutive {
  usize operator[](usize lane) const { return first + lane; }

  usize first;
};

RESIDE_LANEWISE Consecutive places(usize first) { return {first}; }
RESIDE_LANEWISE usize first_of(usize first) { return first; }
RESIDE_LANEWISE bool is_run(usize /*first*/) { return true; }

template <class I>
RESIDE_LANEWISE Scattered<I> places(const Pack<I>& at) {
  return Scattered<I>(at);
}

template <class I>
RESIDE_LANEWISE usize first_of(const Pack<I>& at) {
  return static_cast<usize>(at.parts[0][0]);
}

/// Indices that wrap around their type are none.
template <class I>
RESIDE_LANEWISE bool is_run(const Pack<I>& at) {
  using Words = arch::Vector<Bits<I>>;
  const auto first = static_cast<Bits<I>>(at.parts[0][0]);
  const auto lane = by_lanes<Bits<I>>([](u32 i) { return i; });
  Words strays{};
  RESIDE_UNROLL
  for (u32 i = 0; i < Pack<I>::kParts; ++i)
    strays |= reinterpret_cast<Words>(at.parts[i]) ^ (lane.parts[i] + first);
  return arch::is_zero(strays) && static_cast<I>(first + (kLanes - 1)) > static_cast<I>(first);
}

template <class T>
RESIDE_LANEWISE bool has_run(Span<T> span, usize first) {
  return first < span.size() && span.size() - first >= kLanes;
}

template <class T>
RESIDE_LANEWISE bool has_run(T* /*pointer*/, usize /*first*/) {
  return true;
}

template <class T, class Memory, class Places>
RESIDE_LANEWISE void gather(T* to, Memory from, const Places& at, u32 mask, Site site) {
  if constexpr (kNumber<T> && !kSame<Places, Consecutive>) {
    if (mask == kAllLanes) {
      RESIDE_ROLLED
      for (u32 first = 0; first < kLanes; first += Pack<T>::kWidth) {
        const auto part = vector_of<arch::Vector<T>>(
            [&](u32 i) { return element(from, at[usize{first} + i], site); },
            sequence<Pack<T>::kWidth>());
        __builtin_memcpy(to + first, &part, sizeof(part));
      }
      return;
    }
  }
  RESIDE_ROLLED
  for (u32 lane = 0; lane < kLanes; ++lane)
    to[lane] = (mask >> lane & 1) != 0 ? element(from, at[lane], site) : T{};
}

template <class T, class Memory, class Places>
RESIDE_LANEWISE void scatter(const T* from, Memory to, const Places& at, u32 mask, Site site) {
  for (; mask != 0; mask &= mask - 1) {
    const u32 lane = arch::trailing_zeros(mask);
    element(to, at[lane], site) = from[lane];
  }
}

template <class Memory, class At, class T = Element<Memory>>
RESIDE_LANEWISE Pack<T> load(Warp /*warp*/, Memory from, const At& at, Pack<bool> mask, Site site) {
  alignas(arch::kVectorBytes) alignas(T) T gathered[kLanes];
  const T* run = gathered;
  if (RESIDE_UNLIKELY(mask.bits != kAllLanes || !is_run(at) || !has_run(from, first_of(at)))) {
    gather(gathered, from, places(at), mask.bits, site);
  } else {
    run = &element(from, first_of(at), site);
  }
  if constexpr (kSame<T, bool>) {
    return by_lanes<bool>([&](u32 lane) { return run[lane]; });
  } else {
    return read_run(run);
  }
}

RESIDE_LANEWISE void prefetch(const void* address) { __builtin_prefetch(address); }

template <class Memory>
RESIDE_LANEWISE Pack<Element<Memory>> load_once(Warp warp, Memory from, usize first, Site site) {
  return load(warp, from, first, splat(true), site);
}

template <class Memory, class At, class T>
RESIDE_LANEWISE void store(Warp /*warp*/, Memory to, const At& at, const Pack<T>& value,
                           Pack<bool> mask, Site site) {
  const auto write = [&](T* run) {
    if constexpr (kSame<T, bool>) {
      for (u32 lane = 0; lane < kLanes; ++lane) run[lane] = value[lane];
    } else {
      write_run(run, value);
    }
  };
  if (RESIDE_UNLIKELY(mask.bits != kAllLanes || !is_run(at) || !has_run(to, first_of(at)))) {
    alignas(arch::kVectorBytes) alignas(T) T items[kLanes];
    write(items);
    scatter(items, to, places(at), mask.bits, site);
  } else {
    write(&element(to, first_of(at), site));
  }
}

}  // namespace reside::detail::lanes
