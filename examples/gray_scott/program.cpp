// Gray and Scott's reaction of two chemicals, on a surface that wraps around.
#include <reside/device/frames.hpp>
#include <reside/device/stencil.hpp>

struct Cell {
  float u, v;
};

RESIDE_TASK(react)(reside::Grid& grid, reside::MdSpan<Cell, 2> field, int steps, int every,
                   float feed, float kill) {
  const auto rule = [=](auto at) {
    const Cell c = at(0, 0);
    const float u_around = at(-1, 0).u + at(1, 0).u + at(0, -1).u + at(0, 1).u - 4 * c.u;
    const float v_around = at(-1, 0).v + at(1, 0).v + at(0, -1).v + at(0, 1).v - 4 * c.v;
    const float reaction = c.u * c.v * c.v;
    return Cell{c.u + 0.16F * u_around - reaction + feed * (1 - c.u),
                c.v + 0.08F * v_around + reaction - (feed + kill) * c.v};
  };
  const auto show = [&](int /*step*/) { reside::send_frame(grid, field); };
  reside::stencil<1>(grid, field, steps, reside::Periodic{}, rule, reside::Every(every, show));
}
