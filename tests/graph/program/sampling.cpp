#include "sampling.hpp"

#include "test_pass.hpp"

RESIDE_CONSTANT(unsigned, vocabulary, 777);
RESIDE_CONSTANT(unsigned, most_rows, 1);

/// Draw i is at position i, from the logits i % their count, and `rows` draws make a pass. Each
/// node writes all tokens.
RESIDE_TASK(run)(Grid& grid, Span<const float> logits, unsigned rows, float temperature,
                 unsigned top_k, float top_p, uint64_t seed, Span<unsigned> board,
                 Span<uint64_t> workspace, Span<unsigned> tokens) {
  TestPass<most_rows> pass(grid, board, graph::round_up(vocabulary, 32), nullptr,
                           graph::kSamplingWorkBytes);
  reside::Node& node = grid.node();
  const Span<unsigned> chosen = node.shared<unsigned>(most_rows, kChosenAt);
  const unsigned draws = tokens.size() / grid.nodes();
  const unsigned kinds = logits.size() / vocabulary;
  for (unsigned first = 0; first < draws; first += rows) {
    pass.set_rows(min(rows, draws - first), [&](unsigned row) {
      return graph::Row{(first + row) % kinds, first + row, nullptr};
    });
    pass.send({0}, logits, vocabulary);
    graph::sample<vocabulary>(pass, {0}, {temperature, top_k, top_p, seed}, workspace,
                              chosen.data());
    for (const unsigned row : node.range(pass.count))
      tokens[node.index() * draws + first + row] = chosen[row];
    pass.board.next();
  }
}
