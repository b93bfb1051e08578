// A part of the field in a node's shared memory. It has a halo around the cells that it owns, so it
// can take several steps by itself: each leaves the cells within R of its border out of date.
#pragma once

#include <reside/device/arch/lanes.hpp>

#ifdef RESIDE_LANES_IN_VECTORS
#include <reside/device/detail/stencil/core_team.hpp>
#else
#include <reside/device/detail/stencil/thread_team.hpp>
#endif

namespace reside::detail::stencils {

/// Aligned as far as its size allows, so that a struct moves in few instructions.
template <class Cell>
struct alignas(Cell) alignas(lesser(sizeof(Cell) & -sizeof(Cell), usize{16})) Slot {
  Cell cell;
};

/// Callers: the team's members.
template <int R, class Cell, u32 D>
class Tile {
 public:
  /// The most cells of a tile, with its halo and its padding.
  static RESIDE_DEVICE int room(Span<Slot<Cell>> memory) {
    return static_cast<int>(memory.size() / 2) & -Team::kRowMultiple<Cell>;
  }

  /// `memory` has room for two copies of the core with a halo for `depth` applications. `copy` is
  /// 0, or that of an earlier tile whose cells it takes over.
  RESIDE_DEVICE Tile(const Team& team, const Domain<Cell, D>& domain, Span<Slot<Cell>> memory,
                     Box<D> core, int depth, int copy)
      : team_(team),
        domain_(domain),
        memory_(memory.data()),
        half_(room(memory)),
        now_(copy),
        core_(core),
        halo_(depth * R),
        layout_{domain.clipped(core.grown(halo_), R)} {}

  RESIDE_DEVICE int copy() const { return now_; }

  /// Unless `whole`, the core is there already.
  RESIDE_DEVICE void load(const Field<Cell, D>& field, bool whole) {
    Box<D> there = whole ? core_.emptied() : core_;
    if (whole && copies_rows(field)) {
      there = {
          point<D>([&](u32 axis) { return max(layout_.box.low[axis], 0); }),
          point<D>([&](u32 axis) { return min(layout_.box.high[axis], domain_.extents[axis]); })};
      copy_rows<true>(field, there);
    }
    each_part_between(layout_.box, there, [&](Point<D> extents, auto place) {
      const auto read = [&](Point<D> at) { return domain_.template read<false>(field, place(at)); };
      team_.template move<Cell>(extents, read, [&](Point<D> at, const Cell& cell) {
        now()[layout_.index(place(at))].cell = cell;
        if (domain_.is_ghost(place(at))) next()[layout_.index(place(at))].cell = cell;
      });
    });
    team_.sync();
  }

  /// Unless `whole`, it stores only what lies in other tiles' halos.
  RESIDE_DEVICE void store(const Field<Cell, D>& field, bool whole) const {
    if (whole && copies_rows(field)) {
      copy_rows<false>(field, core_);
      return;
    }
    const Box<D> kept = whole ? core_.emptied() : core_.shrunk(halo_);
    each_part_between(core_, kept, [&](Point<D> extents, auto place) {
      team_.each(extents,
                 [&](Point<D> at) { field[place(at)] = now()[layout_.index(place(at))].cell; });
    });
  }

  /// Makes `count` applications from `turn` on, up to the depth.
  template <class Turn>
  RESIDE_DEVICE void advance(Turn turn, int count) {
    const auto reach = [&](int left) { return core_.grown(left * R); };
    const Team::Updater<Cell, D> update(team_, layout_.box, domain_.clipped(reach(count - 1), 0),
                                        core_);
    for (int left = count - 1; left >= 0; --left, turn.next()) {
      const Box<D> region = domain_.clipped(reach(left), 0);
      turn.with_rule([&](const auto& rule) {
        const auto compute = [rule, domain = domain_, layout = layout_, step = turn.step(),
                              cells = now()](Point<D> low, Point<D> within) {
          return apply<R>(rule, domain, plus(low, within), step, [&](Point<D> offsets) {
            return (cells + layout.index(low))[layout.distance(plus(within, offsets))].cell;
          });
        };
        update(region, compute,
               [layout = layout_, cells = next()](Point<D> low, Point<D> within, const Cell& cell) {
                 (cells + layout.index(low))[layout.distance(within)] = {cell};
               });
      });
      now_ = half_ - now_;
      team_.sync();
      if (left != 0 && domain_.has_nearest()) renew_ghosts(domain_.clipped(reach(left), R), region);
    }
  }

 private:
  /// The box's cells lie in C order.
  struct Layout {
    RESIDE_DEVICE int pitch(u32 axis) const {
      return round_up(box.extents()[axis], axis == D - 1 ? Team::kRowMultiple<Cell> : 1);
    }

    RESIDE_DEVICE int distance(Point<D> offsets) const {
      int sum = offsets[0];
      RESIDE_UNROLL
      for (u32 axis = 1; axis < D; ++axis) sum = sum * pitch(axis) + offsets[axis];
      return sum;
    }

    RESIDE_DEVICE int index(Point<D> at) const {
      return distance(point<D>([&](u32 axis) { return at[axis] - box.low[axis]; }));
    }

    Box<D> box;
  };

  RESIDE_DEVICE Slot<Cell>* now() const { return memory_ + now_; }
  RESIDE_DEVICE Slot<Cell>* next() const { return memory_ + (half_ - now_); }

  static RESIDE_DEVICE bool copies_rows(const Field<Cell, D>& field) {
    return Team::kCopiesRows && field.has_whole_rows();
  }

  template <bool Loads>
  RESIDE_DEVICE void copy_rows(const Field<Cell, D>& field, Box<D> box) const {
    Point<D> rows = box.extents();
    const usize bytes = sizeof(Cell) * rows[D - 1];
    rows[D - 1] = 1;
    team_.each(rows, [&](Point<D> row) {
      void* own = now() + layout_.index(plus(box.low, row));
      void* other = &field[plus(box.low, row)];
      memcpy(Loads ? own : other, Loads ? other : own, bytes);
    });
  }

  /// Ghosts past a Nearest edge follow the cells that they repeat.
  RESIDE_DEVICE void renew_ghosts(Box<D> needed, Box<D> updated) const {
    bool any = false;
    each_part_between(needed, updated, [&](Point<D> extents, auto place) {
      any = true;
      team_.each(extents, [&](Point<D> at) {
        if (!domain_.is_constant(place(at)))
          now()[layout_.index(place(at))] = now()[layout_.index(domain_.clamped(place(at)))];
      });
    });
    if (any) team_.sync();
  }

  const Team& team_;
  const Domain<Cell, D>& domain_;
  Slot<Cell>* memory_;
  int half_;
  int now_;  ///< Where the present copy begins.
  Box<D> core_;
  int halo_;
  Layout layout_;
};

}  // namespace reside::detail::stencils
