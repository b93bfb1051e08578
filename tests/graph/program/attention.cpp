#include "attention.hpp"

#include "test_pass.hpp"

RESIDE_CONSTANT(unsigned, heads, 9);
RESIDE_CONSTANT(unsigned, shared_heads, 3);
RESIDE_CONSTANT(unsigned, head_width, 64);
RESIDE_CONSTANT(bool, rotary, true);
RESIDE_CONSTANT(bool, normed, false);
RESIDE_CONSTANT(unsigned, most_rows, 1);

constexpr graph::AttentionShape kShape{heads,  shared_heads, head_width, rotary,
                                       normed, 0.125F,       1e-5F};
constexpr unsigned kQuery = heads * head_width;
constexpr unsigned kKey = shared_heads * head_width;
constexpr unsigned kKeyAt = graph::round_up(kQuery, 32);
constexpr unsigned kValueAt = kKeyAt + graph::round_up(kKey, 32);
constexpr unsigned kOutAt = kValueAt + graph::round_up(kKey, 32);

/// As if another attention came first, in the cache and among the spans' words.
constexpr unsigned kOther = 8;

/// `plan` has each pass's count of rows, and then their tokens. Token t is at position t % length
/// of sequence t / length. `constants` has 256 floats for each gain, and then the frequencies.
RESIDE_TASK(run)(Grid& grid, Span<const unsigned> plan, unsigned length, Span<const float> queries,
                 Span<const float> keys, Span<const float> values, Span<const float> constants,
                 Span<unsigned> cache, Span<unsigned> board, Span<float> out) {
  TestPass<most_rows> pass(grid, board, kOutAt + kKeyAt, constants.data(),
                           graph::work_bytes(kShape, most_rows));
  pass.span_words = kOther + graph::span_words(kShape);
  pass.cache_words = kOther + graph::cache_words(kShape);
  const unsigned sequence_words = graph::divide_up(length, graph::kCacheBlock) * pass.cache_words;
  for (unsigned at = 0; at < plan.size(); at += 1 + pass.count) {
    pass.set_rows(plan[at], [&](unsigned row) {
      const unsigned token = plan[at + 1 + row];
      return graph::Row{token, token % length,
                        cache.subspan(token / length * sequence_words, sequence_words).data()};
    });
    pass.send({0}, queries, kQuery);
    pass.send({kKeyAt}, keys, kKey);
    pass.send({kValueAt}, values, kKey);
    graph::attend<kShape>(
        pass,
        {{0}, {kKeyAt}, {kValueAt}, {kOutAt}, {0}, {256}, {512}, kOther, kOther, at % grid.nodes()},
        [] {});
    pass.receive({kOutAt}, out, kQuery);
    grid.sync();
    pass.board.next();
  }
}
