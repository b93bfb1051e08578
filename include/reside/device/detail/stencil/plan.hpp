// Chooses the tiles, and how often to apply a rule between two exchanges. The choice changes only
// the speed.
#pragma once

#include <reside/device/detail/stencil/domain.hpp>

namespace reside::detail::stencils {

/// Estimates, in cycles of one node.
struct Costs {
  float update;   ///< For each byte of a tile's cell, and each unit of a star's points.
  float row;      ///< For each row of a tile that is updated.
  float meeting;  ///< For each update of a tile.
  float traffic;  ///< For each byte between a tile and device memory.
  float barrier;  ///< For each exchange.
  float untiled;  ///< As `update`, straight from device memory.
};

template <u32 D>
struct Plan {
  /// The cells that a tile owns. Tiles are numbered in C order.
  RESIDE_DEVICE Box<D> core(u32 tile, Point<D> extents) const {
    const Point<D> at = unflatten(tile, counts);
    return {point<D>([&](u32 axis) { return at[axis] * shape[axis]; }),
            point<D>([&](u32 axis) { return min((at[axis] + 1) * shape[axis], extents[axis]); })};
  }

  int depth = 0;  ///< The applications of a rule between exchanges, or 0 to go without tiles.
  Point<D> shape{};
  Point<D> counts{};
  u32 tiles = 0;
  float cost = INFINITY;  ///< Of an application.
};

template <int R, class Cell, u32 D, class Team>
class Planner {
 public:
  /// A tile with its halo has at most `room` cells. `run` is the applications between two stops.
  RESIDE_DEVICE Planner(const Domain<Cell, D>& domain, u32 nodes, int room, i64 run)
      : domain_(domain), nodes_(nodes), room_(room), run_(run) {}

  /// Callers: every thread of the node. All nodes find the same.
  RESIDE_DEVICE Plan<D> best(Node& node, Site site) const {
    constexpr u32 kCandidates = kDepths * (D > 1 ? kWidths : 1) * (D > 2 ? kHeights : 1);
    u64 least = ~u64{0};
    for (const u32 number : node.range(kCandidates))
      least = lesser(least, u64{bit_cast<u32>(candidate(number).cost)} << 32 | number);
    const Plan<D> plan = candidate(static_cast<u32>(node.min(least, site)));
    return plan.cost < untiled_cost() ? plan : Plan<D>{};
  }

 private:
  static constexpr u32 kDepths = 10;
  static constexpr u32 kWidths = 18;
  static constexpr u32 kHeights = 12;
  static constexpr float kWork = sizeof(Cell) * (2.0F * D * R + 1);

  /// 1, 2, 3, 4, 6, 8, 12, 16 and so on.
  static RESIDE_DEVICE int ladder(u32 rung) {
    return (3 - static_cast<int>(rung % 2)) << (rung + 1) / 2 >> 1;
  }

  RESIDE_DEVICE float untiled_cost() const {
    float cells = 1;
    RESIDE_UNROLL
    for (u32 axis = 0; axis < D; ++axis) cells *= static_cast<float>(domain_.extents[axis]);
    return cells / static_cast<float>(nodes_) * kWork * costs_.untiled + costs_.barrier;
  }

  /// A tile's extent with a halo, of which only `margin` lies past an edge that doesn't wrap.
  RESIDE_DEVICE int span(u32 axis, int extent, int halo, int margin) const {
    const int whole = extent + 2 * halo;
    return domain_.wraps(axis) ? whole : min(whole, domain_.extents[axis] + 2 * margin);
  }

  RESIDE_DEVICE void divide(Plan<D>& plan, u32 axis, int parts) const {
    plan.shape[axis] = divide_up(domain_.extents[axis], parts);
    plan.counts[axis] = divide_up(domain_.extents[axis], plan.shape[axis]);
  }

  /// Its number gives the depth, and the tiles' extents on all axes but the first. On that one they
  /// are as long as fits, unless nodes would then be idle.
  RESIDE_DEVICE Plan<D> candidate(u32 number) const {
    Plan<D> plan;
    plan.depth = ladder(number % kDepths);
    const int halo = plan.depth * R;
    const Point<D> extents = domain_.extents;
    const bool wraps_once =
        on_all_axes<D>([&](u32 axis) { return !domain_.wraps(axis) || halo <= extents[axis]; });
    if (!wraps_once || plan.depth > run_) return {};
    int longest = room_;
    u64 across = 1;
    RESIDE_UNROLL
    for (u32 axis = 1; axis < D; ++axis) {
      const u32 rung =
          axis == D - 1 ? number / kDepths % kWidths + 3 : number / kDepths / kWidths + 1;
      divide(plan, axis, divide_up(extents[axis], ladder(rung)));
      longest /= round_up(span(axis, plan.shape[axis], halo, R),
                          axis == D - 1 ? Team::template kRowMultiple<Cell> : 1);
      across *= plan.counts[axis];
    }
    longest = longest >= span(0, extents[0], halo, R) ? extents[0] : longest - 2 * halo;
    if (longest < 1) return {};
    const u64 fewest = across * divide_up(extents[0], longest);
    if (fewest > u64{1} << 30) return {};
    const u32 waves = (static_cast<u32>(fewest) + nodes_ - 1) / nodes_;
    divide(plan, 0, min(static_cast<int>(waves * nodes_ / static_cast<u32>(across)), extents[0]));
    plan.tiles = static_cast<u32>(across) * plan.counts[0];
    plan.cost = cost_of(plan);
    return plan;
  }

  RESIDE_DEVICE float cost_of(const Plan<D>& plan) const {
    const auto cells = [&](int halo, int margin, u32 axes) {
      float count = 1;
      RESIDE_UNROLL
      for (u32 axis = 0; axis < axes; ++axis)
        count *= static_cast<float>(max(span(axis, plan.shape[axis], halo, margin), 0));
      return count;
    };
    const int halo = plan.depth * R;
    const int mean_halo = (halo - R + 1) / 2;
    const float update = cells(mean_halo, 0, D) * kWork * costs_.update +
                         cells(mean_halo, 0, D - 1) * costs_.row + costs_.meeting;
    const u32 waves = (plan.tiles + nodes_ - 1) / nodes_;
    // A tile that stays on the chip moves only its rim and its halo.
    const float moved = cells(halo, R, D) + (waves > 1 ? cells(0, 0, D) : -cells(-halo, 0, D));
    const float exchange = static_cast<float>(waves) * moved * sizeof(Cell) * costs_.traffic;
    return static_cast<float>(waves) * update +
           (exchange + costs_.barrier) / static_cast<float>(plan.depth);
  }

  const Domain<Cell, D>& domain_;
  Costs costs_ = Team::costs();
  u32 nodes_;
  int room_;
  i64 run_;
};

}  // namespace reside::detail::stencils
