// Heat carried along a ring, by backward Euler. The whole time loop is one task.
#include <reside/device/krylov.hpp>

RESIDE_TASK(advance)(reside::Grid& grid, reside::Span<float> u, unsigned steps) {
  const unsigned n = u.size();
  const auto apply = [&](auto v, unsigned i) {
    return 10 * v[i] - 5 * v[(i + n - 1) % n] - 4 * v[(i + 1) % n];
  };
  const reside::krylov::BiCgStab method;
  const auto before = grid.scratch<float>(n);
  const auto work = grid.scratch<float>(method.work_size(n), n * sizeof(float));
  for (unsigned step = 0; step < steps; ++step) {
    for (auto i : grid.range(n)) before[i] = u[i];
    const auto result = reside::krylov::solve(grid, method, apply, before, u, work, {1e-5, 200});
    assert(result.ending == reside::krylov::Ending::converged);
  }
  return grid.sum_over(n, [&](auto i) { return u[i]; });
}
