// Our side of the row tight_loop.
#include <reside/program.hpp>

#define BENCH_LOOP_DEVICE inline
#include "tight_loop.hpp"

RESIDE_TASK(count)(reside::Grid& grid, reside::Span<const float> points, unsigned limit,
                   reside::Span<unsigned> steps) {
  const size_t i = grid.thread();
  steps[i] = bench::steps_in_disc(points[2 * i], points[2 * i + 1], limit);
}
