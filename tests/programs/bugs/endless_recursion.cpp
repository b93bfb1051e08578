// A search whose recursion misses its base case.
#include <reside/program.hpp>

static unsigned depth(unsigned n, unsigned last) {
  const volatile unsigned kept = n;
  return n == last ? 0 : depth(n / 2, last) + kept % 2;
}

RESIDE_TASK(run)(reside::Node& node, reside::Span<float> x) {
  return depth(static_cast<unsigned>(x[7]), node.param() == 1 ? 0 : 5);
}
