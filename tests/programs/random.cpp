#include <reside/program.hpp>

using reside::Grid;
using reside::Node;
using reside::Random;
using reside::Span;

RESIDE_TASK(words)(Node& node, uint64_t seed, uint64_t stream, uint64_t block, Span<unsigned> out) {
  if (!node.leader()) return;
  Random random(seed, stream, block);
  for (unsigned& word : out) word = random.bits();
}

/// Each stream draws five numbers of each kind.
template <class T>
void draw(Grid& grid, uint64_t seed, Span<T> uniform, Span<T> normal) {
  for (const auto stream : grid.range(uniform.size() / 5)) {
    Random random(seed, stream);
    for (T& x : uniform.subspan(5 * stream, 5)) x = random.uniform<T>();
    for (T& x : normal.subspan(5 * stream, 5)) x = random.normal<T>();
  }
}

RESIDE_TASK(draw_4)(Grid& grid, uint64_t seed, Span<float> uniform, Span<float> normal) {
  static_assert(sizeof(Random(0, 0).uniform()) == 4 && sizeof(Random(0, 0).normal()) == 4);
  draw(grid, seed, uniform, normal);
}
RESIDE_TASK(draw_8)(Grid& grid, uint64_t seed, Span<double> uniform, Span<double> normal) {
  draw(grid, seed, uniform, normal);
}
