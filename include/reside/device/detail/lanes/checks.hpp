// The checks that both forms of whole-warp values share.
#pragma once

#include <reside/device/arch/lanes.hpp>
#include <reside/device/assertion.hpp>
#include <reside/device/small_floats.hpp>
#include <reside/device/warp.hpp>

namespace reside::detail::lanes {

template <class T>
inline constexpr bool kNumber = kFloat<T> || (kInteger<T> && sizeof(T) >= 4);

/// In vectors, lane 0's plain values stand for all lanes'. A check finds those that can't.
template <class T>
RESIDE_LANEWISE T uniform(T value, [[maybe_unused]] Site site) {
#ifdef RESIDE_CHECK
  if constexpr (!__is_class(T) && !__is_union(T)) {
    const u64 own = bit_cast<Bits<T>>(value);
    gather_warp(Collective::warp_broadcast, sizeof(own), site);
    if (shuffle(own, 0) != own)
      reside_assertion_failed("a plain value in whole_warp is the same in all lanes", site.file,
                              site.line);
  }
#endif
  return value;
}

template <class T>
RESIDE_LANEWISE Span<T> uniform(Span<T> span, Site site) {
  return {uniform(span.data(), site), uniform(span.size(), site)};
}

template <class T>
RESIDE_LANEWISE T& element(Span<T> span, usize index, Site site) {
  return span[Index(index, site)];
}

template <class T>
RESIDE_LANEWISE T& element(T* pointer, usize index, Site /*site*/) {
  return pointer[index];
}

template <class T>
RESIDE_DEVICE T item_of(Span<T> span);
template <class T>
RESIDE_DEVICE T item_of(T* pointer);

/// What a pointer or a Span holds.
template <class Memory>
using Element = decltype(copy_of(item_of(Memory{})));

}  // namespace reside::detail::lanes
