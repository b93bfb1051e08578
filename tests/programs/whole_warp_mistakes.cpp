// What can go wrong in a whole-warp region.
#include <reside/device/whole_warp.hpp>
#include <reside/program.hpp>

using reside::Span;
using reside::WholeWarp;

RESIDE_TASK(reach)(reside::Grid& grid, Span<float> data, int loaded, int stored, int step) {
  reside::whole_warp(grid.node().warp(), [&](WholeWarp lanes) {
    const auto x = lanes.load(data, loaded);  // load
    const auto at = stored + step * reside::Lanes<int>(lanes.lane());
    lanes.store(data, at, x);  // store
  });
}

RESIDE_TASK(spin)(reside::Grid& grid, Span<float> data) {
  reside::whole_warp(grid.node().warp(), [&](WholeWarp lanes) {
    auto x = lanes.load(data, 0);
    // clang-format off
    // NOLINTNEXTLINE(bugprone-float-loop-counter)
    for (float step = 1; step > 0; step += data[32]) x = x * 0.5F + step;  // spin
    // clang-format on
    lanes.store(data, 0, x);
  });
}

RESIDE_TASK(width)(reside::Grid& grid) {
  return reside::whole_warp(grid.node().warp(), [](WholeWarp lanes) {
    return lanes.sum(lanes.sum_groups(lanes.lane(), 3));  // width
  });
}

RESIDE_TASK(ordinary)(reside::Grid& grid) {
  return reside::whole_warp(grid.node().warp(), [&](WholeWarp /*lanes*/) {  // region
    return grid.node().sum(1);                                              // ordinary
  });
}

RESIDE_TASK(partial)(reside::Grid& grid) {
  if (grid.thread() == 5) return 0U;
  // clang-format off
  return reside::whole_warp(grid.node().warp(), [](WholeWarp lanes) { return lanes.sum(lanes.lane()); });  // partial
  // clang-format on
}

RESIDE_TASK(captured)(reside::Grid& grid, Span<float> data, int way) {
  const unsigned own = grid.thread();
  reside::whole_warp(grid.node().warp(), [&](WholeWarp lanes) {
    if (way == 0) lanes.store(data, 0, static_cast<float>(own));  // value
    if (way == 1) lanes.store(data, own / 16, 1);                 // index
    if (way == 2) lanes.store(data.data() + own / 16, 0, 1);      // pointer
  });
}

RESIDE_TASK(shift)(reside::Grid& grid, Span<float> data, bool syncs) {
  reside::whole_warp(grid.node().warp(), [&](WholeWarp lanes) {
    const auto x = lanes.load(data, 1);
    if (syncs) lanes.sync();
    lanes.store(data, 0, x);
  });
}
