#include <reside/program.hpp>

using reside::Grid;
using reside::Node;
using reside::Span;

unsigned launches_survived;

RESIDE_INIT(Node& node) {
  if (node.leader()) node.view().set<uint64_t>(0, 1000 + node.ticket());
}

RESIDE_TASK(ticket)(Node& node) {
  if (node.leader()) node.count(0);
  node.count(2, 2);
  node.count(4);
  return node.ticket() + node.thread();
}

RESIDE_TASK(shape)(Grid& grid) { return grid.sum(1U) + 1'000'000 * grid.param(); }
RESIDE_TASK(variable)(Grid& grid) { return grid.leader() ? ++launches_survived : 0; }
RESIDE_TASK(read_view)(Node& node, unsigned offset) { return node.view().get<uint64_t>(offset); }

RESIDE_TASK(mix)(Node& /*node*/, bool flag, int8_t a, uint16_t b, int32_t c, uint64_t d, float e,
                 double f) {
  return flag ? a + b + c + static_cast<double>(d) + e + f : -1;
}

RESIDE_TASK(add_one)(Node& node, Span<uint32_t> words, unsigned at) {
  if (node.thread() == node.threads() - 1) ++words[at];
}

/// Returns the total, and clears the words.
RESIDE_TASK(drain_words)(Grid& grid, Span<uint32_t> words) {
  return grid.sum_over(words.size(), [&](size_t i) {
    const uint32_t word = words[i];
    words[i] = 0;
    return word;
  });
}

RESIDE_TASK(total)(Grid& grid, Span<const float> x) {
  return grid.sum_over(x.size(), [&](size_t i) { return x[i]; });
}

/// Adds to scratch through shared memory, with warp 1 returning early.
RESIDE_TASK(accumulate)(Node& node, uint32_t amount) {
  const Span<uint32_t> shared = node.shared<uint32_t>(node.threads(), 200'000);
  shared[node.thread()] = amount + node.thread();
  node.sync();
  if (!node.leader()) return 0U;
  return node.scratch<uint32_t>(1, 60)[0] += shared[node.threads() - 1] - (node.threads() - 1);
}

RESIDE_TASK(hold)(Node& node) {
  if (node.leader()) node.wait_until([&] { return node.view().get<uint32_t>(8) != 0; });
}

/// Each would differ with a fused multiply-add, an approximate division or root, or flushing.
RESIDE_TASK(arithmetic)(Node& node, Span<const float> in, Span<float> out) {
  for (const size_t i : node.range(in.size() - 2)) {
    out[4 * i] = in[i] * in[i + 1] + in[i + 2];
    out[4 * i + 1] = in[i] / in[i + 1];
    out[4 * i + 2] = sqrtf(fabsf(in[i]));
    out[4 * i + 3] = fma(in[i], in[i + 1], in[i + 2]);
  }
}
