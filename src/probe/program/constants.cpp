// The constants section.
#include "common.hpp"

RESIDE_CONSTANT(int, repeat, 0);
RESIDE_CONSTANT(short, scale, 1);
RESIDE_CONSTANT(bool, flag, false);

RESIDE_TASK(elements)(Grid& grid, Span<u32> out) {
  for (const size_t i : grid.range(out.size())) {
    int sum = 0;
    for (int k = 1; k <= repeat; ++k) sum += k;
    out[i] = sum * scale + (flag ? 1000 : 0) + i;
  }
}

template <class Round>
void run_rounds(Grid& grid, Span<u32> out, u32 seed, u32 rounds, Round round) {
  u32 word = random_word(seed, grid.thread() % kDistinctChains);
  for (u32 i = 0; i < rounds; ++i) word = round(word);
  out[grid.thread()] = word;
}

RESIDE_TASK(as_constants)(Grid& grid, Span<u32> out, u32 seed, u32 rounds) {
  run_rounds(grid, out, seed, rounds, [](u32 word) { return churn(word, repeat, scale, flag); });
}

RESIDE_TASK(as_arguments)(Grid& grid, Span<u32> out, u32 seed, u32 rounds, int given_repeat,
                          short given_scale, bool given_flag) {
  run_rounds(grid, out, seed, rounds,
             [&](u32 word) { return churn(word, given_repeat, given_scale, given_flag); });
}
