// Operators of the caller's own at each scope, and the grid's collectives other than float sums.
#include <reside/program.hpp>

using reside::Span;

/// x -> a x + b. Composition is associative but not commutative.
struct Affine {
  uint32_t a;
  uint32_t b;
};

template <class Scope>
void write_own(Scope& scope, unsigned thread, Span<const uint32_t> in, Span<uint32_t> out) {
  const auto then = [](Affine f, Affine g) { return Affine{f.a * g.a, f.b * g.a + g.b}; };
  const Affine own{in[thread] | 1, in[thread] >> 7};
  out[thread] = scope.inclusive_scan(own, then).b;
  out[in.size() + thread] = scope.exclusive_scan(own, then, Affine{1, 0}).b;
  out[2 * in.size() + thread] =
      scope.reduce(in[thread], [](uint32_t x, uint32_t y) { return x ^ y; });
}

RESIDE_TASK(own)(reside::Grid& grid, unsigned scope, Span<const uint32_t> in, Span<uint32_t> out) {
  reside::Warp warp = grid.node().warp();
  if (scope == 0) write_own(warp, grid.thread(), in, out);
  if (scope == 1) write_own(grid.node(), grid.thread(), in, out);
  if (scope == 2) write_own(grid, grid.thread(), in, out);
}

/// The first barrier of so late a task also looks at the deadline, which splits each warp.
RESIDE_TASK(own_late)(reside::Grid& grid, Span<const uint32_t> in, Span<uint32_t> out) {
  while (reside::detail::arch::now_ns() - reside::detail::node_watch().start_ns < 20'000'000) {
  }
  write_own(grid.node(), grid.thread(), in, out);
}

RESIDE_TASK(integers)(reside::Grid& grid, unsigned source, Span<const int64_t> in,
                      Span<int64_t> out) {
  const int64_t value = in[grid.thread()];
  size_t at = grid.thread();
  const auto put = [&](int64_t result) {
    out[at] = result;
    at += in.size();
  };
  const auto pair = grid.sum(reside::Array{static_cast<int32_t>(value), int32_t{-1}});
  put(pair[0]);
  put(pair[1]);
  put(grid.sum(value));
  put(grid.sum_over(in.size(), [&](size_t i) { return in[i]; }));
  put(grid.min(value));
  put(grid.max(value));
  put(grid.broadcast(value, source));
  put(grid.inclusive_sum(value));
  put(grid.exclusive_sum(value));
}

RESIDE_TASK(floats)(reside::Grid& grid, Span<const float> in, Span<float> out) {
  const float value = in[grid.thread()];
  out[grid.thread()] = grid.min(value);
  out[in.size() + grid.thread()] = grid.max(value);
  out[2 * in.size() + grid.thread()] = grid.inclusive_sum(value);
  out[3 * in.size() + grid.thread()] = grid.inclusive_scan(value, reside::Min{});
  out[4 * in.size() + grid.thread()] = grid.exclusive_scan(value, reside::Max{});
}

/// Thread `giver` has a NaN of this device's own making.
RESIDE_TASK(own_nan)(reside::Grid& grid, unsigned giver, Span<const float> zeros, Span<float> out) {
  const float zero = zeros[grid.thread()];
  // NOLINTNEXTLINE(misc-redundant-expression)
  const auto value = grid.thread() == giver ? zero / zero : static_cast<float>(grid.thread());
  const auto both = grid.min(reside::Array<double, 2>{value, -value});
  out[grid.thread()] = grid.max(value);
  out[zeros.size() + grid.thread()] = grid.max(-value);
  out[2 * zeros.size() + grid.thread()] = reside::bit_cast<float>(static_cast<uint32_t>(
      (reside::bit_cast<uint64_t>(both[0]) | reside::bit_cast<uint64_t>(both[1])) >> 32));
}

RESIDE_TASK(sums_before)(reside::Grid& grid, Span<const float> in, Span<float> out) {
  out[grid.thread()] = grid.exclusive_sum(in[grid.thread()]);
}
