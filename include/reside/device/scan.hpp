// Scans of a whole span by a grid, with the same bits for any number of nodes and warps.
//
// Each is a grid collective, and sees what any thread wrote before it. Both spans lie in device
// memory. `out` is at least as long as `in`, and is either the same memory or apart from it. Each
// element is converted to the type of `out`, which has 4 to 32 bytes. `op` must be associative, and
// need not be commutative. All return the last inclusive value, to every thread.
#pragma once

#include <reside/device/detail/collectives/span_scan.hpp>

namespace reside {

/// out[i] combines the elements up to i. An empty span returns T{}.
template <class In, class T, class Op>
RESIDE_DEVICE T inclusive_scan(Grid& grid, Span<In> in, Span<T> out, Op op, Site site = Site()) {
  return detail::scan_span<true>(grid, in, out, op, T{}, site);
}

/// out[0] is `identity`, and out[i] has the bits of the inclusive scan's out[i - 1].
template <class In, class T, class Op>
RESIDE_DEVICE T exclusive_scan(Grid& grid, Span<In> in, Span<T> out, Op op,
                               detail::Operand<T> identity, Site site = Site()) {
  return detail::scan_span<false>(grid, in, out, op, identity, site);
}

/// For Sum, Min and Max, whose out[0] is 0, the highest value or the lowest.
template <class In, class T, class Op>
RESIDE_DEVICE T exclusive_scan(Grid& grid, Span<In> in, Span<T> out, Op op, Site site = Site()) {
  return exclusive_scan(grid, in, out, op, detail::kSame<Op, Sum> ? T{} : Op::identity(T{}), site);
}

template <class In, class T>
RESIDE_DEVICE T inclusive_sum(Grid& grid, Span<In> in, Span<T> out, Site site = Site()) {
  return inclusive_scan(grid, in, out, Sum{}, site);
}

template <class In, class T>
RESIDE_DEVICE T exclusive_sum(Grid& grid, Span<In> in, Span<T> out, Site site = Site()) {
  return exclusive_scan(grid, in, out, Sum{}, site);
}

}  // namespace reside
