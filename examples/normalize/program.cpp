#include <reside/program.hpp>

RESIDE_CONSTANT(float, epsilon, 1e-6f);

RESIDE_TASK(normalize)(reside::Grid& grid, reside::Span<float> x) {
  const float norm = sqrtf(grid.sum_over(x.size(), [&](auto i) { return x[i] * x[i]; }) + epsilon);
  for (auto i : grid.range(x.size())) x[i] /= norm;
  return norm;
}
