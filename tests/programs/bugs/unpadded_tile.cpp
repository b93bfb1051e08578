// Takes the maximum of a whole tile, of which it filled only a part.
#include <reside/program.hpp>

RESIDE_TASK(run)(reside::Node& node, reside::Span<float> x) {
  const auto tile = node.shared<float>(node.threads());
  if (node.thread() < 50 || node.param() == 1)
    tile[node.thread()] = node.thread() < 50 ? x[node.thread()] : 0;
  return node.max(tile[node.thread()]);
}
