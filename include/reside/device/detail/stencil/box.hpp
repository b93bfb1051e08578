// Boxes of cells, and walking through them with no division on the way.
#pragma once

#include <reside/program.hpp>

namespace reside::detail::stencils {

template <u32 D>
using Point = Array<int, D>;

/// The point whose coordinates are `of(axis)`.
template <u32 D, class Of>
RESIDE_DEVICE Point<D> point(Of of) {
  Point<D> made;
  RESIDE_UNROLL
  for (u32 axis = 0; axis < D; ++axis) made[axis] = of(axis);
  return made;
}

template <u32 D, class Holds>
RESIDE_DEVICE bool on_all_axes(Holds holds) {
  bool all = true;
  RESIDE_UNROLL
  for (u32 axis = 0; axis < D; ++axis) all &= holds(axis);
  return all;
}

template <u32 D>
RESIDE_DEVICE Point<D> plus(Point<D> a, Point<D> b) {
  return point<D>([&](u32 axis) { return a[axis] + b[axis]; });
}

/// The point that is `index` places from the first, in C order. Axis 0 takes what is left.
template <u32 D, class Integer>
RESIDE_DEVICE Point<D> unflatten(Integer index, Point<D> extents) {
  Point<D> at;
  RESIDE_UNROLL
  for (u32 axis = D - 1; axis > 0; --axis) {
    at[axis] = static_cast<int>(index % static_cast<Integer>(extents[axis]));
    index /= static_cast<Integer>(extents[axis]);
  }
  at[0] = static_cast<int>(index);
  return at;
}

RESIDE_DEVICE constexpr int divide_up(int amount, int parts) {
  return (amount + parts - 1) / parts;
}

RESIDE_DEVICE constexpr int round_up(int amount, int step) {
  return divide_up(amount, step) * step;
}

/// From `low` on, and below `high`.
template <u32 D>
struct Box {
  RESIDE_DEVICE Point<D> extents() const {
    return point<D>([&](u32 axis) { return high[axis] - low[axis]; });
  }

  RESIDE_DEVICE Box grown(int by) const {
    return {point<D>([&](u32 axis) { return low[axis] - by; }),
            point<D>([&](u32 axis) { return high[axis] + by; })};
  }

  /// It may be left with no cells.
  RESIDE_DEVICE Box shrunk(int by) const {
    const auto first = point<D>([&](u32 axis) { return min(low[axis] + by, high[axis]); });
    return {first, point<D>([&](u32 axis) { return max(high[axis] - by, first[axis]); })};
  }

  RESIDE_DEVICE Box emptied() const { return {low, low}; }

  Point<D> low;
  Point<D> high;
};

/// The points `first`, `first + stride`, ... of a box that starts at 0, in C order.
template <u32 D>
class Walk {
 public:
  /// No extent is 0.
  template <class Integer>
  RESIDE_DEVICE Walk(Point<D> extents, Integer first, u32 stride)
      : extents_(extents), at_(unflatten(first, extents)), stride_(unflatten(stride, extents)) {}

  RESIDE_DEVICE bool goes_on() const { return at_[0] < extents_[0]; }
  RESIDE_DEVICE Point<D> at() const { return at_; }

  RESIDE_DEVICE void next() {
    int carry = 0;
    RESIDE_UNROLL
    for (u32 axis = D - 1; axis > 0; --axis) {
      at_[axis] += stride_[axis] + carry;
      carry = at_[axis] >= extents_[axis] ? 1 : 0;
      at_[axis] -= carry * extents_[axis];
    }
    at_[0] += stride_[0] + carry;
  }

 private:
  Point<D> extents_;
  Point<D> at_;
  Point<D> stride_;
};

/// Cuts what `outer` has beyond `inner` into a part for each axis, which has the two slabs across
/// it. Calls `visit(extents, place)` for each that has cells, where `place` turns a point below
/// those extents into the cell's.
template <u32 D, class Visit>
RESIDE_DEVICE void each_part_between(Box<D> outer, Box<D> inner, Visit visit) {
  RESIDE_NO_UNROLL
  for (u32 cut = 0; cut < D; ++cut) {
    const auto low =
        point<D>([&](u32 axis) { return axis < cut ? inner.low[axis] : outer.low[axis]; });
    const auto gap = point<D>([&](u32 axis) { return axis == cut ? inner.extents()[axis] : 0; });
    const auto extents = point<D>([&](u32 axis) {
      return axis < cut ? inner.extents()[axis] : outer.extents()[axis] - gap[axis];
    });
    if (!on_all_axes<D>([&](u32 axis) { return extents[axis] > 0; })) continue;
    visit(extents, [&](Point<D> at) {
      return point<D>([&](u32 axis) {
        const int place = low[axis] + at[axis];
        return place + (place >= inner.low[axis] ? gap[axis] : 0);
      });
    });
  }
}

}  // namespace reside::detail::stencils
