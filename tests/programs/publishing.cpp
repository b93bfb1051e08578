// Ordinary writes that only a sum, a channel or a ring's fetch publishes. Each task returns how
// many reads were stale. `words` has two for each thread.
#include <reside/program.hpp>

#include "barrier_stress.hpp"

using reside::Array;
using reside::Grid;
using reside::Span;

RESIDE_CONSTANT(bool, planted, false);  // The bug: each form is relaxed.

/// Gives `call` the first argument of the form under test, which by default has none.
template <class Call>
auto in_form(Call call) {
  if constexpr (planted) {
    return call(reside::relaxed);
  } else {
    return call();
  }
}

/// `total(phase)` is a sum of 32 times the phase. A wrong one counts as a stale read.
template <class Total>
unsigned stale_across(Grid& grid, Span<unsigned> words, unsigned phases, Total total) {
  unsigned wrong = 0;
  const unsigned stale =
      count_stale(grid.node(), {0, grid.nodes()}, words.data(), 1, phases,
                  [&](unsigned phase) { wrong += total(phase) != 32 * phase ? 1 : 0; });
  return grid.sum(stale + wrong);
}

RESIDE_TASK(sum)(Grid& grid, Span<unsigned> words, unsigned phases) {
  return stale_across(grid, words, phases, [&](unsigned phase) {
    const float own = grid.thread() < 32 ? static_cast<float>(phase) : 0;
    return in_form([&](auto... how) { return grid.sum(how..., own); });
  });
}

RESIDE_TASK(sum_over)(Grid& grid, Span<unsigned> words, unsigned phases) {
  return stale_across(grid, words, phases, [&](unsigned phase) {
    return in_form([&](auto... how) {
      return phase % 3 == 0 ? grid.sum_over(how..., 32, [&](int) { return phase; })
                            : grid.sum_over(how..., 32, [&](int) { return 1.0 * phase; });
    });
  });
}

RESIDE_TASK(exact_sum)(Grid& grid, Span<unsigned> words, unsigned phases) {
  return stale_across(grid, words, phases, [&](unsigned phase) {
    auto sum = in_form([&](auto... how) { return reside::ExactSum<double, 1>(how..., grid); });
    if (grid.thread() < 32) sum.add({1.0 * phase});
    sum.send();
    grid.node().sync();
    return sum.receive()[0];
  });
}

/// Sums share the grid's barrier with these, and some take their slow path.
RESIDE_TASK(among_others)(Grid& grid, Span<unsigned> words, unsigned phases) {
  return stale_across(grid, words, phases, [&](unsigned phase) {
    const double own = grid.thread() < 32 ? phase : 0;
    const double scale = phase % 7 == 0 ? 0x1p700 : 1;
    if (phase % 5 == 0) return 32 * grid.max(own);
    if (phase % 5 != 1) return grid.sum(own * scale) / scale;
    pass(grid, grid.node(), phase);
    return grid.sum(reside::relaxed, own);
  });
}

/// A thread reads the words of its like in both neighbours. Either each sends, or only the leaders.
template <class T, bool Leaders>
unsigned stale_by_channel(Grid& grid, Span<unsigned> words, unsigned phases) {
  reside::Node& node = grid.node();
  const auto memory =
      grid.scratch<uint64_t>(reside::channel_words<T>(grid.nodes(), node.threads()));
  auto channel = in_form(
      [&](auto... how) { return reside::Channel<T>(how..., grid, memory, node.threads()); });
  const Array from{(node.index() + grid.nodes() - 1) % grid.nodes(),
                   (node.index() + 1) % grid.nodes()};
  const Array inlets{channel.inlet(from[0], node.thread()), channel.inlet(from[1], node.thread())};
  unsigned stale = 0;
  for (unsigned phase = 1; phase <= phases; ++phase, channel.next()) {
    unsigned* const set = words.data() + phase % 2 * grid.threads() + node.thread();
    if (node.index() == phase % grid.nodes()) dawdle();
    set[node.index() * node.threads()] = phase;
    if (Leaders) node.sync();
    if (!Leaders || node.leader()) {
      channel.send(node.thread(), phase);
      const auto both = Leaders ? channel.receive_paced(inlets) : channel.receive(inlets);
      stale += both[0] != phase || both[1] != phase ? 1 : 0;
    }
    if (Leaders) node.sync();
    for (const unsigned other : from.items) stale += set[other * node.threads()] != phase ? 1 : 0;
  }
  return grid.sum(stale);
}

RESIDE_TASK(channel)(Grid& grid, Span<unsigned> words, unsigned phases) {
  return stale_by_channel<uint32_t, false>(grid, words, phases);
}

RESIDE_TASK(leaders_channel)(Grid& grid, Span<unsigned> words, unsigned phases) {
  return stale_by_channel<uint64_t, true>(grid, words, phases);
}

/// A node fetches what its threads have only just written, and then what another node has.
RESIDE_TASK(ring)(Grid& grid, Span<unsigned> words, unsigned phases) {
  using Ring = reside::Ring<2, 1024>;
  reside::Node& node = grid.node();
  auto ring =
      in_form([&](auto... how) { return Ring(how..., node, node.shared<Ring::State>(1)[0]); });
  unsigned stale = 0;
  for (unsigned phase = 1; phase <= phases; ++phase) {
    const auto tile = [&](unsigned of) {
      return words.subspan(phase % 2 * grid.threads() + of * node.threads(), node.threads());
    };
    for (int i = 0; i < 8 && node.warp().index() == phase % node.warps(); ++i) dawdle();
    tile(node.index())[node.thread()] = phase;
    for (unsigned ahead = 0; ahead < 2; ++ahead) {
      const unsigned of = (node.index() + ahead) % grid.nodes();
      phase % 3 == 0 ? ring.fetch_late(tile(of)) : ring.fetch(tile(of));
      stale += ring.template take<unsigned>()[node.thread()] != phase ? 1 : 0;
      ring.release();
      if (ahead == 0) grid.sum(1);
    }
  }
  return grid.sum(stale);
}
