// How a field is cut into the ranks' slabs, and which planes pass between them.
//
// A slab's halo is R planes before it and R after it. They may come from several ranks, since slabs
// can be thinner than that.
#pragma once

#include <reside/device/detail/stencil/domain.hpp>
#include <reside/device/ranks.hpp>

namespace reside::detail::stencils {

/// Only the 2R planes at a slab's ends are sent, each to at most 2R ranks.
struct HaloTable {
  static constexpr u32 kMostSends = kHaloPlanes * kHaloPlanes;

  Transfer to[kMostSends];
  int planes[kMostSends];  ///< Of the slab, for each of those.
  Transfer from[kHaloPlanes];
  int slots[kHaloPlanes];  ///< Of the halo, for each of those.
  u32 sends;
  u32 receives;
};
static_assert(sizeof(HaloTable) <= kHaloTableBytes);

template <int R, class Cell, u32 D>
struct Slabs {
  RESIDE_DEVICE Slabs(Grid& grid, Ranks ranks, const Domain<Cell, D>& given, Site site)
      : own(given),
        whole(given),
        table(reinterpret_cast<HaloTable*>(
            arch::in_device_memory(bit_cast<char*>(link_of(ranks).room)))),
        halo(reinterpret_cast<Cell*>(reinterpret_cast<u8*>(table) + kHaloTableBytes)) {
    constexpr u64 kLimit = u64{1} << 30;
    const Share share = ranks.share(grid, given.extents[0], site);
    if (share.total >= kLimit) fail(Cause::bad_argument, site, share.total, kLimit);
    // An empty slab may have any shape.
    const auto merge = [&](Point<D> a, Point<D> b) {
      if (a[0] != 0 && b[0] != 0 &&
          !on_all_axes<D>([&](u32 axis) { return axis == 0 || a[axis] == b[axis]; }))
        reside_assertion_failed("the ranks' slabs differ only on axis 0", site.file, site.line);
      return a[0] != 0 ? a : b;
    };
    own.extents = whole.extents = ranks.reduce(grid, given.extents, merge, site);
    own.extents[0] = given.extents[0];
    own.first = static_cast<int>(share.first);
    own.edges[0] = Edge::nearest;
    whole.extents[0] = static_cast<int>(share.total);
    for (u32 axis = 1; axis < D; ++axis) plane_cells *= whole.extents[axis];
    if (plane_cells >= kLimit) fail(Cause::bad_argument, site, plane_cells, kLimit);
    const usize needed =
        kHaloTableBytes + (own.extents[0] != 0 ? plane_cells * 2 * R * sizeof(Cell) : 0);
    if (needed > link_of(ranks).room_bytes)
      reside_assertion_failed("a slab is an argument of its task, with axis 0 first", site.file,
                              site.line);
    fill_table(grid, ranks, site);
  }

  RESIDE_DEVICE bool is_empty() const { return whole.extents[0] == 0 || plane_cells == 0; }

  /// The plane of the whole field that a slab has in that slot of its halo, or -1 for none.
  RESIDE_DEVICE int plane_in(int slot, int first, int count) const {
    const int total = whole.extents[0];
    int plane = slot < R ? first - R + slot : first + count + slot - R;
    if (whole.wraps(0) && total != 0) plane = (plane % total + total) % total;
    const bool is_own = plane >= first && plane < first + count;
    return count == 0 || is_own || !whole.has(0, plane) ? -1 : plane;
  }

  /// For a plane that is in this rank's halo.
  RESIDE_DEVICE int slot_of(int plane) const {
    int found = 0;
    for (int slot = 0; slot < 2 * R; ++slot)
      found = plane_in(slot, own.first, own.extents[0]) == plane ? slot : found;
    return found;
  }

  RESIDE_DEVICE bool has(int plane) const { return own.has(0, plane - own.first); }

  Domain<Cell, D> own;  ///< As if the slab were all there is.
  Domain<Cell, D> whole;
  usize plane_cells = 1;
  HaloTable* table;
  Cell* halo;

 private:
  RESIDE_DEVICE void fill_table(Grid& grid, Ranks ranks, Site site) const {
    const auto cells = static_cast<unsigned>(plane_cells);
    u32 sends = 0;
    u32 receives = 0;
    const auto add = [&](unsigned rank, Point<2> other) {
      for (int slot = 0; slot < 2 * R; ++slot) {
        if (const int plane = plane_in(slot, other[0], other[1]); has(plane)) {
          table->to[sends] = {rank, cells};
          table->planes[sends++] = plane - own.first;
        }
        const int wanted = plane_in(slot, own.first, own.extents[0]);
        if (wanted < other[0] || wanted >= other[0] + other[1]) continue;
        table->from[receives] = {rank, cells};
        table->slots[receives++] = slot;
      }
    };
    Mail(grid, link_of(ranks), site).gather(Point<2>{own.first, own.extents[0]}, ranks.size(), add);
    if (grid.leader()) {
      table->sends = sends;
      table->receives = receives;
    }
    grid.sync(site);
  }
};

}  // namespace reside::detail::stencils
