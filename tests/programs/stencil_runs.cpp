#include <reside/device/frames.hpp>
#include <reside/device/stencil.hpp>

using reside::Grid;
using reside::Span;

namespace {

template <int Parity>
struct Smooth {
  float operator()(auto at) const {
    return at.index(0) % 2 == Parity ? 0.5F * (at(-1) + at(1)) : at(0);
  }
};

}  // namespace

RESIDE_TASK(relax)(Grid& grid, Span<float> x, int steps, int every, double limit) {
  const auto change = [](float before, float after) { return fabsf(after - before); };
  return reside::stencil<1>(grid, x, steps, reside::Constant{1}, Smooth<0>{}, Smooth<1>{},
                            reside::Until(every, limit, change));
}

RESIDE_TASK(relax_by_sum)(Grid& grid, Span<float> x, int steps, int every, double limit) {
  const auto change = [](float before, float after) { return fabsf(after - before); };
  return reside::stencil<1>(grid, x, steps, reside::Constant{1}, Smooth<0>{}, Smooth<1>{},
                            reside::Until(every, limit, change, reside::Sum{}));
}

/// Each step adds its number. The run ends with the frame of step `last`.
RESIDE_TASK(film)(Grid& grid, Span<int> x, int steps, int every, int last) {
  const auto show = [&](int step) {
    reside::send_frame(grid, reside::MdSpan(x.data(), x.size()), 128);
    return step != last;
  };
  return reside::stencil<1>(
      grid, x, steps, reside::Periodic{}, [](auto at) { return at(1) + at.step(); },
      reside::Every(every, show));
}

/// With `count` above 0, the field is that much of the workspace.
RESIDE_TASK(reach)(Grid& grid, Span<float> x, int offset, size_t count) {
  const auto rule = [=](auto at) { return at(offset); };                             // offset
  const Span<float> field = count == 0 ? x : reside::workspace<float>(grid, count);  // workspace
  const auto own = grid.node().shared<unsigned>(1);
  if (grid.node().leader()) own[0] = 7;
  reside::stencil<2>(grid, field, 3, reside::Nearest{}, rule);
  return own[0];
}
