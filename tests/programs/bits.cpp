#include <reside/program.hpp>

using reside::Node;
using reside::Span;

template <class T>
void apply(T a, T b, Span<uint64_t> out) {
  static_assert(sizeof(reside::multiply_high(a, b)) == sizeof(T));
  out[0] = reside::popcount(a);
  out[1] = reside::leading_zeros(a);
  out[2] = reside::trailing_zeros(a);
  out[3] = reside::multiply_high(a, b);
}

/// Takes each value with each other, as four types.
RESIDE_TASK(integers)(Node& node, Span<const uint64_t> values, Span<uint64_t> out) {
  for (const auto i : node.range(values.size() * values.size())) {
    const uint64_t a = values[i / values.size()];
    const uint64_t b = values[i % values.size()];
    apply<int>(a, b, out.subspan(16 * i, 4));
    apply<unsigned>(a, b, out.subspan(16 * i + 4, 4));
    apply<int64_t>(a, b, out.subspan(16 * i + 8, 4));
    apply<uint64_t>(a, b, out.subspan(16 * i + 12, 4));
  }
}

RESIDE_TASK(votes)(Node& node, Span<const unsigned> masks) {
  const reside::Warp warp = node.warp();
  for (const unsigned mask : masks) {
    const unsigned own = warp.index() == 0 ? mask : ~mask;
    const bool vote = (own >> warp.lane() & 1) != 0;
    assert(warp.ballot(vote) == own);
    assert(warp.any(vote) == (own != 0));
    assert(warp.all(vote) == (own == ~0U));
  }
}

RESIDE_TASK(split_vote)(Node& node) {
  if (node.thread() != 5) node.warp().any(true);  // votes apart
}

/// A program's own swap must not become ambiguous, though its arguments bring Reside's in.
template <class T>
void swap(T& a, T& /*b*/) noexcept {
  a = T{};
}

RESIDE_TASK(swaps)(Node&, Span<int> a, Span<int> b) {
  int x = 1;
  int y = 2;
  std::swap(x, y);
  reside::swap(a, b);
  assert(x == 2 && y == 1 && a.size() == 2 && b.size() == 1);
  swap(a, b);
  assert(a.empty());
}
