// Sound in three dimensions, to fourth order in space, through a medium whose speed varies.
#include <reside/device/stencil.hpp>

struct Cell {
  float now, before;
};

/// `courant` is each cell's speed times the time step, over the spacing. It must stay below 0.5.
RESIDE_TASK(propagate)(reside::Grid& grid, reside::MdSpan<Cell, 3> pressure,
                       reside::MdSpan<const float, 3> courant, int steps) {
  reside::stencil<2>(grid, pressure, steps, reside::Constant{Cell{0, 0}}, [=](auto at) {
    const auto ring = [&](int r) {
      return at(-r, 0, 0).now + at(r, 0, 0).now + at(0, -r, 0).now + at(0, r, 0).now +
             at(0, 0, -r).now + at(0, 0, r).now;
    };
    const Cell own = at(0, 0, 0);
    const float curvature = (16 * ring(1) - ring(2) - 90 * own.now) * (1.0F / 12);
    const float c = courant(at.index(0), at.index(1), at.index(2));
    return Cell{2 * own.now - own.before + c * c * curvature, own.now};
  });
}
