// How a node's threads share the work on a tile. core_team.hpp has the same members for a CPU's
// vector instructions.
#pragma once

#include <reside/device/detail/stencil/plan.hpp>

namespace reside::detail::stencils {

/// The cells that a thread updates at once, so that their loads of one neighbour become one. Along
/// the last axis their count is odd, which keeps a warp's lanes on different banks.
template <class Cell, u32 D>
RESIDE_DEVICE constexpr int patch_extent(u32 axis) {
  constexpr int kCells = sizeof(Cell) <= 4    ? 12
                         : sizeof(Cell) <= 8  ? 6
                         : sizeof(Cell) <= 16 ? 3
                                              : 1;
  if (D == 1) return (kCells / 2) | 1;
  constexpr int kAcross = kCells >= 6 ? 3 : 1;
  return axis == D - 1 ? kAcross : axis == D - 2 ? kCells / kAcross : 1;
}

class Team {
 public:
  static constexpr bool kCopiesRows = false;

  /// The rows of a tile are padded to a multiple of this many cells.
  template <class Cell>
  static constexpr int kRowMultiple = 1;

  static RESIDE_DEVICE constexpr Costs costs() { return {0.0045F, 0, 150, 0.1F, 3000, 0.04F}; }

  RESIDE_DEVICE Team(Grid& grid, Site site) : grid_(grid), site_(site) {}

  /// Whether this thread is to make the calls below.
  static RESIDE_DEVICE bool is_member() { return true; }

  RESIDE_DEVICE void sync() const { grid_.node().sync(site_); }

  template <u32 D, class Visit>
  RESIDE_DEVICE void each(Point<D> extents, Visit visit) const {
    for (Walk<D> cell = walk(extents); cell.goes_on(); cell.next()) visit(cell.at());
  }

  /// The same, shared among all nodes.
  template <u32 D, class Visit>
  RESIDE_DEVICE void each_of_grid(Point<D> extents, Visit visit) const {
    for (Walk<D> cell(extents, grid_.thread(), grid_.threads()); cell.goes_on(); cell.next())
      visit(cell.at());
  }

  /// `write(at, read(at))` at each point. Reads go out in batches, so that their trips overlap.
  template <class Cell, u32 D, class Read, class Write>
  RESIDE_DEVICE void move(Point<D> extents, Read read, Write write) const {
    constexpr u32 kBatch = sizeof(Cell) <= 8 ? 8 : sizeof(Cell) <= 32 ? 4 : 1;
    for (Walk<D> from = walk(extents), to = from; from.goes_on();) {
      Cell cells[kBatch];
      RESIDE_UNROLL
      for (u32 k = 0; k < kBatch; ++k, from.next())
        if (from.goes_on()) cells[k] = read(from.at());
      RESIDE_UNROLL
      for (u32 k = 0; k < kBatch; ++k, to.next())
        if (to.goes_on()) write(to.at(), cells[k]);
    }
  }

  /// Updates ever smaller regions within one box. Its patches stay where they are, which saves
  /// dividing them anew.
  template <class Cell, u32 D>
  class Updater {
   public:
    RESIDE_DEVICE Updater(const Team& team, Box<D> /*tile*/, Box<D> largest, Box<D> smallest)
        : team_(team),
          origin_(largest.low),
          has_room_(
              on_all_axes<D>([&](u32 axis) { return smallest.extents()[axis] >= extent(axis); })),
          first_(team.walk(point<D>(
              [&](u32 axis) { return divide_up(largest.extents()[axis], extent(axis)); }))) {}

    /// `write(low, within, compute(low, within))` for each cell `low + within` of the region.
    /// `within` is a constant, so the compiler sees which cells have neighbours in common.
    /// `compute` is called for no other cell, but perhaps twice.
    template <class Compute, class Write>
    RESIDE_DEVICE void operator()(Box<D> region, Compute compute, Write write) const {
      if (!has_room_) {
        team_.each(region.extents(), [&](Point<D> at) {
          const Point<D> low = plus(region.low, at);
          write(low, Point<D>{}, compute(low, Point<D>{}));
        });
        return;
      }
      for (Walk<D> patch = first_; patch.goes_on(); patch.next()) {
        const auto own =
            point<D>([&](u32 axis) { return origin_[axis] + patch.at()[axis] * extent(axis); });
        // A patch on the region's border moves inside, and writes only its own cells.
        const auto low = point<D>([&](u32 axis) {
          return min(max(own[axis], region.low[axis]), region.high[axis] - extent(axis));
        });
        const auto shift = point<D>([&](u32 axis) { return low[axis] - own[axis]; });
        const auto is_own = [&](u32 axis, int within) {
          return static_cast<u32>(shift[axis] + within) < static_cast<u32>(extent(axis));
        };
        if (!on_all_axes<D>(
                [&](u32 axis) { return is_own(axis, 0) || is_own(axis, extent(axis) - 1); }))
          continue;
        const auto within = [](int k) {
          return unflatten(k, point<D>([](u32 axis) { return extent(axis); }));
        };
        Cell cells[kCells];
        RESIDE_UNROLL
        for (int k = 0; k < kCells; ++k) cells[k] = compute(low, within(k));
        RESIDE_UNROLL
        for (int k = 0; k < kCells; ++k) {
          if (on_all_axes<D>([&](u32 axis) { return is_own(axis, within(k)[axis]); }))
            write(low, within(k), cells[k]);
        }
      }
    }

   private:
    static RESIDE_DEVICE constexpr int extent(u32 axis) { return patch_extent<Cell, D>(axis); }
    static constexpr int kCells =
        patch_extent<Cell, D>(D - 1) * (D > 1 ? patch_extent<Cell, D>(D - 2) : 1);

    const Team& team_;
    Point<D> origin_;
    bool has_room_;
    Walk<D> first_;
  };

 private:
  template <u32 D>
  RESIDE_DEVICE Walk<D> walk(Point<D> extents) const {
    return Walk<D>(extents, grid_.node().thread(), grid_.node().threads());
  }

  Grid& grid_;
  Site site_;
};

}  // namespace reside::detail::stencils
