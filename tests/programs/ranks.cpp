#include <reside/device/slab_stencil.hpp>

using reside::Grid;
using reside::Ranks;
using reside::Span;

RESIDE_TASK(sum_alone)(Grid& grid, Span<const double> x, bool single) {
  if (single) return double{grid.sum_over(x.size(), [&](size_t i) { return float(x[i]); })};
  return grid.sum_over(x.size(), [&](size_t i) { return x[i]; });
}

RESIDE_TASK(sum)(Grid& grid, Ranks ranks, Span<const double> x, bool single) {
  const reside::Share share = ranks.share(grid, x.size());
  if (single) return double{ranks.sum_over(grid, share, [&](size_t i) { return float(x[i]); })};
  return ranks.sum_over(grid, share, [&](size_t i) { return x[i]; });
}

RESIDE_TASK(digits)(Grid& grid, Ranks ranks) {
  const auto append = [](unsigned a, unsigned b) { return 10 * a + b; };
  const auto ones = ranks.sum_over(grid, ranks.share(grid, 100), [](size_t) { return 1U; });
  return ranks.reduce(grid, ranks.rank() + 1, append) * 1000 + ones;
}

RESIDE_TASK(pass_on)(Grid& grid, Ranks ranks, Span<const int> out, Span<int> in) {
  const unsigned n = ranks.size();
  ranks.shift(grid, (ranks.rank() + 1) % n, out, (ranks.rank() + n - 1) % n, in);
}

enum Mistake { none, asserts, stalls, reduces, returns, sends, overlaps };

RESIDE_TASK(rounds)(Grid& grid, Ranks ranks, unsigned count, unsigned mistake) {
  double total = 0;
  for (unsigned round = 0; round < count; ++round) {
    const bool is_time = round == 3;
    RESIDE_ASSERT(!is_time || mistake != asserts);  // asserts
    if (is_time && mistake == stalls) {
      while (true) grid.sync();
    }
    if (is_time && mistake == reduces) ranks.reduce(grid, 1, reside::Max{});
    if (is_time && mistake == returns) break;
    const unsigned to = is_time && mistake == sends ? 0 : Ranks::kNone;
    ranks.shift(grid, to, Span<const double>(&total, 1), Ranks::kNone, Span<double>());
    const reside::Share share{mistake == overlaps ? 0 : 32 * ranks.rank(), 32, 32 * ranks.size()};
    total += ranks.sum_over(grid, share, [](size_t) { return 1.0; });
  }
  return total;
}

int relax_with(Grid& grid, Span<float> x, bool by_sum, auto... ranks) {
  const auto smooth = [](auto at) { return 0.25F * (at(-1) + 2 * at(0) + at(1)); };
  const auto change = [](float before, float after) { return fabsf(after - before); };
  const auto run = [&](auto until) {
    return reside::stencil<1>(grid, ranks..., x, 5000, reside::Constant{1}, smooth, until);
  };
  return by_sum ? run(reside::Until(7, 0.05, change, reside::Sum{}))
                : run(reside::Until(3, 0.005, change));
}

RESIDE_TASK(relax_alone)(Grid& grid, Span<float> x, bool by_sum) {
  return relax_with(grid, x, by_sum);
}
RESIDE_TASK(relax)(Grid& grid, Ranks ranks, Span<float> x, bool by_sum) {
  return relax_with(grid, x, by_sum, ranks);
}

RESIDE_TASK(ramp)(Grid& grid, Ranks ranks, Span<int> x) {
  return reside::stencil<1>(grid, ranks, x, 2, reside::Constant{0}, [](auto at) {
    RESIDE_ASSERT(at(0) == at(-1) + 1);
    return at(0);
  });
}
