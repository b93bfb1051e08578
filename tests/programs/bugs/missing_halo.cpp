// A difference that reaches past the last element.
#include <reside/program.hpp>

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  const size_t n = grid.param() == 1 ? x.size() - 1 : x.size();
  return grid.sum_over(n, [&](size_t i) { return x[i + 1] - x[i]; });  // here
}
