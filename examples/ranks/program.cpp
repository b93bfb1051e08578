// Heat flows into a rod from both ends, and each rank has a piece of it.
#include <reside/device/slab_stencil.hpp>

RESIDE_TASK(warm)(reside::Grid& grid, reside::Ranks ranks, reside::Span<float> piece, int steps) {
  const auto rule = [](auto at) { return 0.25f * (at(-1) + 2 * at(0) + at(1)); };
  reside::stencil<1>(grid, ranks, piece, steps, reside::Constant{1.0f}, rule);
  const reside::Share share = ranks.share(grid, piece.size());
  return ranks.sum_over(grid, share, [&](auto i) { return piece[i]; });
}
