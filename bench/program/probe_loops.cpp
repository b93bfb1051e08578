// The resident side of the loops in probe_loops.hpp.
#include "probe_loops.hpp"

#include <reside/program.hpp>

RESIDE_CONSTANT(unsigned, loop, 0);

namespace {

using namespace bench::loops;
using reside::Grid;
using reside::Node;
using reside::Span;

constexpr Kind kKind = kLoops[loop].kind;
constexpr unsigned kDepth = kLoops[loop].depth;
constexpr unsigned kWeights = kLoops[loop].weights;
constexpr unsigned kBlock = threads_of(kKind);

/// Takes each step's weights from the pool, going round where that ends.
class Weights : public Quads<kWeights, kBlock> {
 public:
  Weights(const Node& node, Span<const unsigned> pool)
      : own_(reinterpret_cast<const Four*>(pool.data()) + node.index() * kWeights * kBlock),
        thread_(node.thread()),
        each_(node.nodes() * kKept * kBlock),
        end_(pool.size() / 4 / each_ * each_) {
    next();
  }

  void next() {
    load(own_ + offset_, thread_);
    offset_ = offset_ + each_ == end_ ? 0 : offset_ + each_;
  }

 private:
  const Four* own_;
  unsigned thread_;
  unsigned each_;
  unsigned end_;
  unsigned offset_ = 0;
};

void run_band(Grid& grid, Span<const unsigned> pool, Span<unsigned> state, unsigned steps) {
  Node& node = grid.node();
  Weights weights(node, pool);
  const unsigned plane = band_words(grid.nodes(), kDepth);
  unsigned* own = state.data() + node.index() * kRows;
  for (unsigned step = 0; step < steps; ++step) {
    const unsigned sum = node.warp().sum(band_part<kDepth>(
        weights, reinterpret_cast<const Four*>(own + step % 2 * plane), node.warp().lane()));
    if (node.warp().lane() == 0) own[(step + 1) % 2 * plane + node.thread() / 32] = scramble(sum);
    grid.arrive();
    weights.next();
    grid.wait();
  }
}

void run_stencil(Grid& grid, Span<const unsigned> pool, unsigned* strip, unsigned steps) {
  using Channel = reside::Channel<unsigned>;
  const unsigned self = grid.node().index();
  const unsigned nodes = grid.nodes();
  const unsigned column = grid.node().thread();
  Channel channel(reside::relaxed, grid,
                  grid.scratch<uint64_t>(reside::channel_words<unsigned>(nodes, 2 * kColumns)),
                  2 * kColumns);
  const reside::Array senders{(self + nodes - 1) % nodes, (self + 1) % nodes};
  reside::Array edges{0U, 0U};
  Weights weights(grid.node(), pool);
  const auto meet = [&] {
    if (kKind == Kind::cross) grid.node().sync();
  };
  for (unsigned step = 0; step < steps; ++step, channel.next()) {
    relax_column<kKind, kDepth>(strip, column, weights, edges[0], edges[1], meet);
    channel.send(column, edges[0]);
    channel.send(kColumns + column, edges[1]);
    weights.next();
    meet();
    edges = channel.receive(senders, reside::Array{kColumns + column, column});
  }
}

void run_scaling(Grid& grid, Span<const unsigned> pool, Four* share, unsigned steps) {
  Weights weights(grid.node(), pool);
  unsigned total = 0;
  for (unsigned step = 0; step < steps; ++step) {
    const unsigned sum = scale_share<kDepth>(share, grid.node().thread(), weights, total);
    weights.next();
    total = low_word(grid.sum(reside::relaxed, static_cast<double>(sum)));
  }
}

}  // namespace

RESIDE_TASK(all_steps)(Grid& grid, Span<const unsigned> pool, Span<unsigned> state,
                       unsigned steps) {
  if (kKind == Kind::band) return run_band(grid, pool, state, steps);
  Node& node = grid.node();
  const unsigned count = state.size() / 4 / grid.nodes();
  Four* home = reinterpret_cast<Four*>(state.data()) + node.index() * count;
  Four* kept = node.shared<Four>(count).data();
  for (const unsigned i : node.range(count)) kept[i] = home[i];
  node.sync();
  if (has_strips(kKind)) run_stencil(grid, pool, reinterpret_cast<unsigned*>(kept), steps);
  if (kKind == Kind::scaling) run_scaling(grid, pool, kept, steps);
  node.sync();
  for (const unsigned i : node.range(count)) home[i] = kept[i];
}

RESIDE_TASK(one_step)(Grid& grid, Span<const unsigned> pool, unsigned offset, Span<unsigned> state,
                      unsigned total) {
  if (kKind != Kind::steered) return 0U;
  const Node& node = grid.node();
  Quads<kWeights> weights;
  weights.load(
      reinterpret_cast<const Four*>(pool.data() + offset) + node.index() * kWeights * kThreads,
      node.thread());
  Four* share = reinterpret_cast<Four*>(state.data()) + node.index() * kDepth * kThreads;
  const unsigned sum = scale_share<kDepth>(share, node.thread(), weights, total);
  return low_word(grid.sum(reside::relaxed, static_cast<double>(sum)));
}

/// Ends a mesh's parking ahead of a timed task.
RESIDE_TASK(wake)(Grid& /*grid*/) {}
