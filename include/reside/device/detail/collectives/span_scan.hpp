// A scan of a span, in an order that depends only on each element's index.
//
// A lane takes a run of 8 elements, a warp a row of 32 runs, and a tile is 4 rows. In a round, the
// warps first write the totals of up to 1,024 tiles. After a grid barrier, each scans those totals
// as one more tile, to learn what comes before its own.
#pragma once

#include <reside/device/detail/collectives/span_pieces.hpp>

namespace reside::detail {

constexpr u32 kScanRun = 8;
constexpr u32 kScanRow = kLanes * kScanRun;
constexpr u32 kScanTile = 4 * kScanRow;

/// The scanned value before some element, unless that is the first.
template <class T>
struct Carry {
  template <class Op>
  RESIDE_DEVICE T then(Op op, T next) const {
    return any ? op(value, next) : next;
  }

  T value;
  bool any;
};

/// Calls `use(first, before, run)` with each of this lane's runs, scanned, and returns the value at
/// the end of the last row. A run ends with the very value that comes before the next.
template <class T, class In, class Op, class Use>
RESIDE_DEVICE T scan_tile(Warp warp, const In* in, u32 count, Carry<T> carry, Op op, Site site,
                          Use use) {
  const u32 lane = warp.lane();
  RESIDE_NO_UNROLL
  for (u32 first = lane * kScanRun; first - lane * kScanRun < count; first += kScanRow) {
    const auto loaded = load_run<kScanRun>(in, first, count);
    T own = static_cast<T>(loaded[0]);
    RESIDE_UNROLL
    for (u32 i = 1; i < kScanRun; ++i) own = op(own, static_cast<T>(loaded[i]));
    const T after = carry.then(op, warp.inclusive_scan(own, op, site));
    const auto others =
        warp.broadcast(after, Array<u32, 2>{{(lane - 1) % kLanes, kLanes - 1}}, site);
    const Carry<T> before = lane == 0 ? carry : Carry<T>{others[0], true};
    Run<T, kScanRun> run;
    run[0] = before.then(op, static_cast<T>(loaded[0]));
    RESIDE_UNROLL
    for (u32 i = 1; i + 1 < kScanRun; ++i) run[i] = op(run[i - 1], static_cast<T>(loaded[i]));
    run[kScanRun - 1] = after;
    // In place, a lane past the end has read the element that another is about to write.
    if (first - lane * kScanRun + kScanRow > count) warp.sync(site);
    use(first, before.value, run);
    carry = {others[1], true};
  }
  return carry.value;
}

/// Sets `picked` to element `index`, if the run that begins at `first` has it.
template <class T>
RESIDE_DEVICE void pick(T& picked, u32 index, u32 first, const Run<T, kScanRun>& run) {
  RESIDE_UNROLL
  for (u32 i = 0; i < kScanRun; ++i) picked = first + i == index ? run[i] : picked;
}

RESIDE_DEVICE u32 lane_with(u32 index) { return index / kScanRun % kLanes; }

/// The scanned values before and at the end of one tile of a round, and at the end of its last.
template <class T, class Op>
RESIDE_DEVICE Array<T, 3> place_tile(Warp warp, const T* totals, u32 tiles, u32 tile,
                                     Carry<T> carry, Op op, Site site) {
  const Array<u32, 3> wanted{{tile - 1, tile, tiles - 1}};
  Array<T, 3> found{{carry.value, carry.value, carry.value}};
  scan_tile(warp, totals, tiles, carry, op, site, [&](u32 first, T, const auto& run) {
    RESIDE_UNROLL
    for (u32 i = 0; i < 3; ++i) pick(found[i], wanted[i], first, run);
  });
  RESIDE_UNROLL
  for (u32 i = 0; i < 3; ++i) found[i] = warp.broadcast(found[i], lane_with(wanted[i]), site);
  return found;
}

/// Returns the last inclusive value. `identity` is only moved: it is the first exclusive value, and
/// the result for an empty span.
template <bool Inclusive, class In, class T, class Op>
RESIDE_DEVICE T scan_span(Grid& grid, Span<In> in, Span<T> out, Op op, T identity, Site site) {
  constexpr usize kRound = usize{kScanTile} * kScanTile;
  out = out.subspan(0, in.size(), site);
  expect_same_or_apart(in, out, site);
  grid.sync(site);
  if (in.empty()) return identity;

  // Neighbouring tiles go to different nodes, so that a short span is spread too.
  const Warp warp = grid.node().warp();
  const u32 first_tile = warp.index() * grid.nodes() + grid.node().index();
  const u32 warps = grid.threads() / kLanes;
  Carry<T> carry{identity, false};
  T last = identity;
  for (usize start = 0; start < in.size(); start += kRound) {
    const auto size = static_cast<u32>(lesser(in.size() - start, kRound));
    const u32 tiles = (size + kScanTile - 1) / kScanTile;
    T* const totals = round_totals<T, kScanTile>(static_cast<u32>(start / kRound));
    const auto begin = [&](u32 tile) { return start + usize{tile} * kScanTile; };
    const auto count = [&](u32 tile) { return lesser(size - tile * kScanTile, kScanTile); };
    for (u32 tile = first_tile; tile < tiles; tile += warps) {
      const T total = scan_tile(warp, in.data() + begin(tile), count(tile),
                                Carry<T>{identity, false}, op, site, [](u32, T, const auto&) {});
      if (warp.lane() == 0) totals[tile] = total;
    }
    grid.sync(site);

    T after_round = identity;
    for (u32 tile = first_tile; tile < tiles; tile += warps) {
      const Array<T, 3> place = place_tile(warp, totals, tiles, tile, carry, op, site);
      after_round = place[2];
      const auto write = [&](u32 first, T before, Run<T, kScanRun> run) {
        if (first + kScanRun == kScanTile) run[kScanRun - 1] = place[1];
        pick(last, count(tile) - 1, first, run);
        RESIDE_UNROLL
        for (u32 i = kScanRun; i-- > 0;)
          run[i] = settle<Op, false>(Inclusive ? run[i] : i == 0 ? before : run[i - 1]);
        store_run(out.data() + begin(tile), first, count(tile), run);
      };
      scan_tile(warp, in.data() + begin(tile), count(tile),
                Carry<T>{place[0], carry.any || tile != 0}, op, site, write);
    }
    carry = {after_round, true};
  }

  const auto index = static_cast<u32>((in.size() - 1) % kRound);
  const u32 owner = index / kScanTile % warps;
  const u32 thread = owner % grid.nodes() * grid.node().threads() + owner / grid.nodes() * kLanes +
                     lane_with(index);
  return grid.broadcast(settle<Op, false>(last), thread, site);
}

}  // namespace reside::detail
