// One row of results for each operation, on pairs of operands.
#include <reside/program.hpp>

using reside::Span;

RESIDE_TASK(floats)(reside::Node& node, Span<const float> a, Span<const float> b, Span<float> out) {
  for (auto i : node.range(a.size())) {
    const float x = a[i];
    const float y = b[i];
    const float results[] = {x + y,
                             x - y,
                             x * y,
                             x / y,
                             sqrtf(x),
                             fmaf(x, y, y),
                             x < y ? 1.0F : 0.0F,
                             x == y ? 1.0F : 0.0F,
                             i % 2 == 0 ? x : y,
                             static_cast<float>(static_cast<double>(x) * static_cast<double>(y))};
    for (size_t row = 0; row < sizeof results / sizeof(float); ++row)
      out[row * a.size() + i] = results[row];
  }
}

RESIDE_TASK(doubles)(reside::Node& node, Span<const double> a, Span<const double> b,
                     Span<double> out) {
  for (auto i : node.range(a.size())) {
    const double x = a[i];
    const double y = b[i];
    const double results[] = {x + y,
                              x - y,
                              x * y,
                              x / y,
                              sqrt(x),
                              fma(x, y, y),
                              x < y ? 1.0 : 0.0,
                              x == y ? 1.0 : 0.0,
                              i % 2 == 0 ? x : y,
                              x * y};
    for (size_t row = 0; row < sizeof results / sizeof(double); ++row)
      out[row * a.size() + i] = results[row];
  }
}
