// What the tests of the Python package call. It needs 16 bytes of view and a counter.
#include <reside/program.hpp>

using reside::Grid;
using reside::Node;
using reside::Span;

RESIDE_CONSTANT(double, scale, 1.0);

namespace {

struct Point {
  float x, y, z;
};

/// Says at offset 4 of the view that it has started, and waits for the host's word at offset 0.
void await_gate(Node& node) {
  if (node.leader()) {
    node.view().set(4, 1U);
    node.wait_until([&] { return node.view().get<uint32_t>(0) != 0; });
  }
  node.sync();
}

template <class T>
double sum_of(Span<const T> x) {
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i) sum += static_cast<double>(x[i]);
  return sum;
}

}  // namespace

RESIDE_TASK(add)(Node& node, int64_t a, int64_t b) {
  if (node.leader()) node.count(0);
  return a + b;
}

RESIDE_TASK(scaled)(Node& /*node*/, float x) { return scale * x; }
RESIDE_TASK(negate)(Node& /*node*/, bool flag) { return !flag; }
RESIDE_TASK(widen)(Node& /*node*/, uint8_t low, uint64_t high) { return high + low; }
RESIDE_TASK(where)(Node& node) { return node.index(); }
RESIDE_TASK(hold)(Node& node) { await_gate(node); }
RESIDE_TASK(at)(Node& /*node*/, Span<const float> x, unsigned i) { return x[i]; }

RESIDE_TASK(double_view)(Node& node) {
  if (node.leader()) node.view().set(8, 2 * node.view().get<double>(8));
}

RESIDE_TASK(total)(Grid& grid, Span<const float> x) {
  return grid.sum_over(x.size(), [&](size_t i) { return x[i]; });
}

RESIDE_TASK(gated_increment)(Node& node, Span<float> x) {
  await_gate(node);
  for (const size_t i : node.range(x.size())) x[i] += 1;
}

RESIDE_TASK(increment)(Node& node, Span<float> x) {
  for (const size_t i : node.range(x.size())) x[i] += 1;
}

RESIDE_TASK(axpy)(Grid& grid, float a, Span<const float> x, Span<float> y) {
  for (const size_t i : grid.range(y.size())) y[i] += a * x[i];
}

/// Takes `rounds` grid barriers longer than it needs to.
RESIDE_TASK(step)(Grid& grid, Span<int64_t> x, unsigned rounds) {
  for (unsigned round = 0; round < rounds; ++round) grid.sync();
  for (const size_t i : grid.range(x.size())) x[i] = (3 * x[i] + 1) % 1'000'003;
}

RESIDE_TASK(flip)(Node& node, Span<Point> points) {
  for (const size_t i : node.range(points.size()))
    points[i] = {points[i].z, points[i].y, points[i].x};
}

RESIDE_TASK(integers)(Node& /*node*/, Span<const bool> a, Span<const int8_t> b,
                      Span<const uint8_t> c, Span<const int16_t> d, Span<const uint16_t> e,
                      Span<const int32_t> f, Span<const uint32_t> g, Span<const int64_t> h,
                      Span<const uint64_t> i) {
  return sum_of(a) + sum_of(b) + sum_of(c) + sum_of(d) + sum_of(e) + sum_of(f) + sum_of(g) +
         sum_of(h) + sum_of(i);
}

RESIDE_TASK(floats)(Node& /*node*/, Span<const reside::Half> a, Span<const double> b) {
  return sum_of(a) + sum_of(b);
}

RESIDE_TASK(brain_floats)(Node& /*node*/, Span<const reside::Bf16> x) { return sum_of(x); }
