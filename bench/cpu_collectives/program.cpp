// Each task returns the nanoseconds that one collective takes.
#include <reside/program.hpp>

template <class Step>
double time_each(Step step) {
  constexpr unsigned kSteps = 50'000;
  const uint64_t start = reside::detail::arch::now_ns();
  for (unsigned i = 0; i < kSteps; ++i) step(static_cast<float>(i));
  return static_cast<double>(reside::detail::arch::now_ns() - start) / kSteps;
}

RESIDE_TASK(warp_sum)(reside::Node& node) {
  float total = 0;
  const double ns = time_each([&](float x) { total += node.warp().sum(x); });
  return total > 0 ? ns : 0;
}

RESIDE_TASK(node_sync)(reside::Node& node) {
  return time_each([&](float /*x*/) { node.sync(); });
}

RESIDE_TASK(node_sum)(reside::Node& node) {
  float total = 0;
  const double ns = time_each([&](float x) { total += node.sum(x); });
  return total > 0 ? ns : 0;
}

RESIDE_TASK(grid_sum)(reside::Grid& grid) {
  float total = 0;
  const double ns = time_each([&](float x) { total += grid.sum(x); });
  return total > 0 ? ns : 0;
}
