// Tasks that take shaped arrays, structs and many arguments. It needs 96 shared bytes.
#include <reside/program.hpp>

#include "structs.hpp"

using namespace arrays;
using reside::Grid;
using reside::MdSpan;
using reside::Node;
using reside::Span;
using Block = MdSpan<const int, 4>;

/// Gives each element a number from its indices, and adds it to `out`'s.
RESIDE_TASK(mark)(Grid& grid, MdSpan<const int, 4> in, MdSpan<int, 4> out) {
  for (const size_t n : grid.range(out.size())) {
    const size_t l = n % out.extent(3);
    const size_t k = n / out.extent(3) % out.extent(2);
    const size_t j = n / out.extent(3) / out.extent(2) % out.extent(1);
    const size_t i = n / out.extent(3) / out.extent(2) / out.extent(1);
    RESIDE_ASSERT(&out.flat(n) == &out(i, j, k, l) && &out[i][j][k][l] == &out(i, j, k, l));
    out(i, j, k, l) += 3 * in(i, j, k, l) + static_cast<int>(n);
  }
}

RESIDE_TASK(scale)(Node& node, MdSpan<float, 2> x, float factor) {
  for (const size_t i : node.range(x.extent(0))) {
    for (size_t j = 0; j < x.extent(1); ++j) x(i, j) *= factor;
  }
}

RESIDE_TASK(at)(Node& /*node*/, MdSpan<const float, 2> x, int i, int j) {
  return x(i, j);  // indexes two axes
}

RESIDE_TASK(line)(Node& /*node*/, MdSpan<const float, 1> x) { return x[0] - x(x.size() - 1); }

/// Steps whose order matters.
RESIDE_TASK(fold)(Node& node, MdSpan<int, 2> x, int amount) {
  for (const size_t i : node.range(x.size())) x.flat(i) = x.flat(i) * 3 % 1009 + amount;
}

/// Turns 4 x 6 numbers in shared memory, and reads a part of them.
RESIDE_TASK(turn)(Node& node, Span<const int> in, unsigned rows, unsigned first) {
  const MdSpan source(in, rows, 6);  // views a span
  const MdSpan<int, 2> tile(node.shared<int>(24).data(), 6, 4);
  for (const size_t n : node.range(24)) tile(n % 6, n / 6) = source(n / 6, n % 6);
  node.sync();
  const MdSpan<const int, 2> part = tile.subspan(1, first, 2);  // takes a part
  RESIDE_ASSERT(tile.is_contiguous() && !part.is_contiguous() && part.byte_stride(0) == 16);
  return part(5, 1) + 100 * static_cast<int>(part.size());
}

RESIDE_TASK(race)(Grid& grid, MdSpan<int, 2> x) {
  if (grid.node().leader()) x(1, 2) = static_cast<int>(grid.node().index());
}

RESIDE_TASK(react)(Grid& grid, MdSpan<Cell, 2> field, Cell feed) {
  for (const size_t i : grid.range(field.size()))
    field.flat(i) = {field.flat(i).v + feed.u, field.flat(i).u * feed.v};
}

RESIDE_TASK(weigh)(Node& /*node*/, Span<const Mixed> items) {
  float sum = 0;
  for (const Mixed& item : items) sum += item.weight * static_cast<float>(item.count);
  return sum;
}

RESIDE_TASK(store)(Node& node, const Settings& settings, Span<Settings> out, Mode mode) {
  if (!node.leader()) return;
  out[0] = settings;
  out[0].mode = mode;
  out[0].gain *= static_cast<int>(settings.mode);
}

RESIDE_TASK(look_up)(Grid& grid, int index, Table table) { return grid.min(table.entries[index]); }
RESIDE_TASK(high_bits)(Node& /*node*/, Flags flags) { return unsigned{flags.high}; }
RESIDE_TASK(count_modes)(Node& /*node*/, Span<const Mode> modes) { return modes.size(); }

/// Its parameters have the names of options.
RESIDE_TASK(clash)(Node& here, int node, double deadline, int /*unused*/) {
  return 1000 * here.index() + node + deadline;
}

namespace {

template <class... Blocks>
int64_t digest(int64_t first, const Blocks&... blocks) {
  auto sum = static_cast<uint64_t>(first);
  ((sum = sum * 31 + blocks(1, 0, 2, 1) + blocks.flat(blocks.size() - 1) + blocks.size()), ...);
  return static_cast<int64_t>(sum >> 1);
}

}  // namespace

/// A dozen arrays of four axes. Every node must have the same arguments.
RESIDE_TASK(dozen)(Grid& grid, int64_t first, Block a, Block b, Block c, Block d, Block e, Block f,
                   Block g, Block h, Block i, Block j, Block k, Block l, double last,
                   Span<int64_t> out) {
  const int64_t own = digest(first, a, b, c, d, e, f, g, h, i, j, k, l) + static_cast<int>(last);
  const bool agreed = grid.min(own) == grid.max(own);
  if (grid.leader()) out[0] = agreed ? own : 0;
}

RESIDE_TASK(dozen_on_node)(Node& /*node*/, int64_t first, Block a, Block b, Block c, Block d,
                           Block e, Block f, Block g, Block h, Block i, Block j, Block k, Block l,
                           double last) {
  return digest(first, a, b, c, d, e, f, g, h, i, j, k, l) + static_cast<int>(last);
}
