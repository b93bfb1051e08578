// Float sums over the grid. Every node writes what its last thread got.
#include <reside/program.hpp>

using reside::Span;

/// Four sums alone, and then the same four in one trip.
template <class T>
void sum_threads(reside::Grid& grid, Span<const T> in, Span<T> out) {
  const bool writes = grid.node().thread() == grid.node().threads() - 1;
  const Span<T> own = out.subspan(size_t{8} * grid.node().index(), 8);
  reside::Array<T, 4> values{};
  for (unsigned k = 0; k < 4; ++k) values[k] = in[k * grid.threads() + grid.thread()];
  for (unsigned k = 0; k < 4; ++k) {
    const T sum = grid.sum(values[k]);
    if (writes) own[k] = sum;
  }
  const auto sums = grid.sum(values);
  for (unsigned k = 0; k < 4 && writes; ++k) own[4 + k] = sums[k];
}

template <class T>
void sum_terms(reside::Grid& grid, Span<const T> in, Span<T> out) {
  const T alone = grid.sum_over(in.size(), [&](size_t i) { return in[i]; });
  const auto pair = grid.sum_over(static_cast<int>(in.size()),
                                  [&](int i) { return reside::Array{in[i] * in[i], in[i]}; });
  if (grid.node().thread() != grid.node().threads() - 1) return;
  const Span<T> own = out.subspan(size_t{3} * grid.node().index(), 3);
  own[0] = alone;
  own[1] = pair[0];
  own[2] = pair[1];
}

RESIDE_TASK(threads_4)(reside::Grid& grid, Span<const float> in, Span<float> out) {
  sum_threads(grid, in, out);
}
RESIDE_TASK(threads_8)(reside::Grid& grid, Span<const double> in, Span<double> out) {
  sum_threads(grid, in, out);
}
RESIDE_TASK(terms_4)(reside::Grid& grid, Span<const float> in, Span<float> out) {
  sum_terms(grid, in, out);
}
RESIDE_TASK(terms_8)(reside::Grid& grid, Span<const double> in, Span<double> out) {
  sum_terms(grid, in, out);
}

RESIDE_TASK(of_nothing)(reside::Grid& grid, int64_t n) {
  reside::ExactSum<double, 1> sum(grid);
  sum.send();
  const auto bits = reside::bit_cast<uint64_t>(sum.receive()[0]);
  return bits | reside::bit_cast<uint32_t>(grid.sum_over(n, [](int64_t) { return 1.0F; }));
}

/// The terms depend on `seed`, so that the compiler can't add them up.
RESIDE_TASK(long_sum)(reside::Grid& grid, uint64_t n, bool floats, uint64_t seed) {
  const auto term = [&](uint64_t i) { return i * i % (seed + i % 7); };
  if (floats) return grid.sum_over(n, [&](uint64_t i) { return 1.0 * term(i); });  // floats
  return 1.0 * grid.sum_over(n, term);                                             // integers
}
