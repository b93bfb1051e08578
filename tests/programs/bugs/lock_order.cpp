// Two nodes move money between two accounts, and each locks its own first.
#include <reside/program.hpp>

reside::BackoffMutex<> locks[2];
int balances[2];

RESIDE_TASK(run)(reside::Grid& grid, reside::Span<float> x) {
  const unsigned from = grid.node().index();
  if (grid.node().leader() && from < 2) {
    const unsigned first = grid.param() == 1 ? 0 : from;
    const reside::Guard outer(grid.node(), locks[first]);
    const reside::Guard inner(grid.node(), locks[1 - first]);  // here
    balances[from] -= static_cast<int>(x[from]);
    balances[1 - from] += static_cast<int>(x[from]);
  }
  grid.sync();
  return balances[0];
}
