// The phase that chooses each row's next token.
#pragma once

#include <reside/device/random.hpp>

#include "sampling_cut.hpp"

namespace reside::graph {

struct Draw {
  float temperature;  ///< 0 takes the greatest logit, and of equal ones the first.
  unsigned top_k;     ///< 0 keeps all.
  float top_p;        ///< 1 keeps all.
  uint64_t seed;
};

namespace sampling {

/// The best of the threads' candidates for this node's row. Each row's token goes to `chosen`,
/// unless it has no candidate.
template <class Pass>
RESIDE_DEVICE uint64_t choose_best(Pass& pass, uint64_t own, unsigned place, unsigned rows,
                                   unsigned* chosen) {
  constexpr unsigned kAtOnce = Pass::kMostRows < 4 ? Pass::kMostRows : 4;
  uint64_t result = 0;
  for (unsigned first = 0; first < rows; first += kAtOnce) {
    Array<uint64_t, kAtOnce> best;
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce; ++i) best[i] = first + i == place ? own : 0;
    best = pass.grid.max(best);
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce; ++i) {
      if (first + i == place) result = best[i];
      if (best[i] != 0 && pass.node().leader()) chosen[first + i] = token_of(best[i]);
    }
  }
  return result;
}

/// Of entrants with these scores, each has the highest with a chance in proportion to its mass.
RESIDE_DEVICE unsigned race(float mass, uint64_t seed, unsigned position, uint64_t entrant) {
  const auto bits = static_cast<float>(Random(seed, position, entrant).bits());
  const float uniform = fminf(fmaf(bits, 0x1p-32F, 0x1p-33F), 0x1.fffffep-1F);
  return bit_cast<unsigned>(mass / -log1pf(-uniform));
}

/// This warp's candidate among the tokens up to level `cut`. Groups of 32 tokens race first, and
/// then the winner's tokens, which takes far fewer random numbers than one race of all.
template <class Row>
RESIDE_DEVICE uint64_t draw_candidate(Warp warp, const Row& row, unsigned cut, uint64_t seed,
                                      unsigned position) {
  return whole_warp(warp, [&](WholeWarp lanes) -> uint64_t {
    const auto masses = [&](const Lanes<float>& depths) {
      return select(Row::levels(depths) <= cut, two_to_the(lanes, -depths), Lanes<float>(0.0F));
    };
    uint64_t best = 0;
    row.sweep(lanes, [&](unsigned first, const Lanes<float>& depths) {
      if (lanes.ballot(Row::levels(depths) <= cut) == 0) return;
      const float mass = lanes.sum(masses(depths));
      best = max(best, candidate(race(mass, seed, position, first / 32), first));
    });
    if (best == 0) return 0;
    const unsigned first = token_of(best);
    const auto enter = [&](float mass, unsigned token) {
      return candidate(race(mass, seed, position, uint64_t{1} << 32 | token), token);
    };
    const auto entrants = lanes.map(
        enter, masses(row.depths(lanes, first, row.request(lanes, first))), first + lanes.lane());
    return candidate(best >> 32, token_of(lanes.reduce(entrants, Max{})));
  });
}

template <unsigned Vocabulary, class Pass, class Row>
RESIDE_DEVICE void draw_rows(Pass& pass, const Row& row, const Draw& draw, unsigned position,
                             unsigned rows, Span<uint64_t> workspace, unsigned* chosen) {
  constexpr unsigned kRowWords = kSamplingWords / kSampledRows;
  uint64_t* const bins = workspace.subspan(row.place() * kRowWords, kRowWords).data();
  const bool by_count = draw.top_k != 0 && draw.top_k < Vocabulary;
  const bool by_mass = draw.top_p < 1;
  unsigned cut = kLevels - 1;
  for (unsigned step = by_count ? 0 : 1; step < (by_mass ? 2 : 1); ++step) {
    cut = find_cut(pass, row, cut, step == 1, bins + step * kDigits * kBins, [&](uint64_t total) {
      if (step == 0) return min(uint64_t{draw.top_k}, total);
      return static_cast<uint64_t>(ceil(fmaxf(draw.top_p, 0) * static_cast<double>(total)));
    });
  }
  const uint64_t own = draw_candidate(pass.node().warp(), row, cut, draw.seed, position);
  choose_best(pass, own, row.place(), rows, chosen);
  if (row.leads() && (by_count || by_mass))
    for (const unsigned i : pass.node().range(kRowWords)) bins[i] = 0;
}

}  // namespace sampling

/// Leaves each row's token in `chosen[row]`, in every node's shared memory. It depends only on the
/// row's logits, `draw` and the row's position. A NaN is never chosen over a finite logit, and a
/// row whose greatest logit is not finite is taken greedily. Ordering: it is a grid barrier, after
/// which no node reads the board in this round.
template <unsigned Vocabulary, class Pass>
RESIDE_DEVICE void sample(Pass& pass, Sent logits, const Draw& draw, Span<uint64_t> workspace,
                          unsigned* chosen) {
  const unsigned count = Pass::kMostRows == 1 ? 1 : pass.count;
  const unsigned at_once = Pass::kMostRows == 1 ? 1 : min(kSampledRows, pass.grid.nodes());
  for (unsigned first = 0; first < count; first += at_once) {
    const unsigned rows = min(count - first, at_once);
    sampling::SharedRow<Vocabulary, Pass> row(pass, logits, first, rows);
    const unsigned position = pass.rows[first + row.place()].position;
    const uint64_t best =
        sampling::choose_best(pass, row.receive(), row.place(), rows, chosen + first);
    if (!(draw.temperature > 0)) continue;
    row.measure_from(sampling::logit_of(best), draw.temperature);
    sampling::draw_rows<Vocabulary>(pass, row, draw, position, rows, workspace, chosen + first);
  }
  pass.node().sync();
}

}  // namespace reside::graph
