// Our side of the rows that time the task queue.
#include <reside/program.hpp>

#include "small_work.hpp"

RESIDE_TASK(on_node)(reside::Node& /*node*/, uint32_t input) { return bench::answer_to(input); }
RESIDE_TASK(on_grid)(reside::Grid& /*grid*/, uint32_t input) { return bench::answer_to(input); }

RESIDE_TASK(store)(reside::Node& node, reside::Span<uint32_t> output, uint32_t at, uint32_t input) {
  if (node.leader()) output[at] = bench::answer_to(input);
}
