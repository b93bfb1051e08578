// The dispatch and tasks sections. kernels.cu has the same work as plain kernels.
#include "common.hpp"

RESIDE_TASK(empty)(Grid& /*grid*/, Span<u32> /*words*/, u32 /*step*/) {}

RESIDE_TASK(chain)(Grid& grid, Span<u32> words, u32 step) {
  if (grid.leader()) words[0] = random_word(words[0], step);
}

RESIDE_TASK(elementwise)(Grid& grid, Span<u32> words, u32 step) {
  for (const u32 i : grid.range(kElements))
    words[i] = reside::bit_cast<u32>(next_element(reside::bit_cast<float>(words[i]), step));
}

RESIDE_TASK(round_trip)(Node& node, Span<u32> words, u32 step) {
  return node.leader() ? words[0] = random_word(words[0], step) : 0;
}

RESIDE_TASK(node_answer)(Node& /*node*/, u32 seed, u32 call) { return random_word(seed, call); }
RESIDE_TASK(grid_answer)(Grid& /*grid*/, u32 seed, u32 call) { return random_word(seed, call); }

RESIDE_TASK(store)(Node& node, Span<u32> answers, u32 seed, u32 call) {
  if (node.leader()) answers[call] = random_word(seed, call);
}
