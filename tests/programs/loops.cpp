// A task for each shape of endless loop. The tests find a loop's line by the comment at its end.
// Each is on one line, since the CPU names whichever line of it was running.
#include <reside/program.hpp>

#include "finite_loops.hpp"

using reside::Scope;
using reside::detail::atomic, reside::detail::kLoad, reside::detail::kRelaxed,
    reside::detail::kStore;

using reside::Grid;
using reside::Node;
using reside::Span;

RESIDE_CONSTANT(bool, endless_init, false);

namespace {

/// Thread 5 of node 1.
bool chosen(const Node& node) { return node.index() == 1 && node.thread() == 5; }

// clang-format off
__attribute__((noinline)) unsigned collatz(unsigned n) {
  while (n != 1) n = n % 2 == 0 ? n / 2 : 3 * n + 1;  // in_function
  return n;
}

/// It is wide and shallow, as a thread on a GPU has little stack.
__attribute__((noinline)) unsigned tree(unsigned n, unsigned x) { for (unsigned i = 0; n != 0 && i < 50; ++i) x = 3 * tree(n - 1, x + i); return x; }  // recursion

}  // namespace

RESIDE_INIT(Grid& grid) {
  if (endless_init && grid.thread() == 69) while (true) {}  // init
}

RESIDE_TASK(fine)(Grid& grid) { return grid.sum(1); }

RESIDE_TASK(empty)(Grid& grid, Span<unsigned> /*zeros*/) {
  if (grid.thread() == 69) while (true) {}  // empty
  grid.sync();
}

RESIDE_TASK(plain_word)(Grid& grid, Span<unsigned> zeros) {
  if (grid.thread() == 69) while (zeros[0] == 0) {}  // plain_word
  grid.node().sync();
}

RESIDE_TASK(volatile_word)(Grid& grid, Span<unsigned> zeros) {
  const volatile unsigned* word = zeros.data();
  if (chosen(grid.node())) while (*word == 0) {}  // volatile_word
  return grid.sum(1.0F);
}

RESIDE_TASK(no_step)(Grid& grid, Span<unsigned> zeros) {
  const unsigned step = zeros[0];
  unsigned* const out = zeros.data();
  const unsigned end = chosen(grid.node()) ? 10 : 0;
  for (unsigned i = 0; i < end; i += step) out[1 + i] += i + 1;  // no_step
}

RESIDE_TASK(past_the_end)(Grid& grid, Span<unsigned> zeros) {
  const unsigned end = chosen(grid.node()) ? 7 + zeros[0] : 0;
  unsigned x = 1;
  for (unsigned i = 0; i != end; i += 2) x = x * x + i;  // past_the_end
  zeros[1 + grid.thread()] = x;
}

RESIDE_TASK(absurd_bound)(Grid& grid, Span<unsigned> zeros) {
  const uint64_t end = chosen(grid.node()) ? zeros[0] - uint64_t{1} : 0;
  unsigned x = 1;
  for (uint64_t i = 0; i < end; ++i) x = x * x + 3;  // absurd_bound
  zeros[1 + grid.thread()] = x;
}

RESIDE_TASK(tangled_gotos)(Grid& grid, Span<unsigned> zeros) {
  volatile unsigned* word = zeros.data();
  if (!chosen(grid.node())) return;
  if (word[0] == 0) goto b; a: word[1] = word[2] + 1; b: word[2] = word[1] * 3; if (word[0] == 0) goto a;  // tangled_gotos
}

RESIDE_TASK(in_function)(Grid& grid, Span<unsigned> zeros) {
  if (chosen(grid.node())) zeros[1] = collatz(zeros[0]);
  grid.sync();
}

RESIDE_TASK(recursion)(Grid& grid, Span<unsigned> zeros) {
  if (chosen(grid.node())) zeros[1] = tree(zeros[0] + 8, 1);
}

RESIDE_TASK(warp_sums)(Grid& grid, Span<unsigned> zeros) {
  reside::Warp warp = grid.node().warp();
  const unsigned zero = zeros[0];
  if (grid.node().index() == 1 && warp.index() == 0) while (warp.sum(zero) == 0) {}  // warp_sums
  grid.sync();
}

RESIDE_TASK(short_loops)(Grid& grid, Span<unsigned> zeros) {
  const unsigned n = chosen(grid.node()) ? 100 + zeros[0] : 0;
  unsigned x = 1;
  for (unsigned a = 0; a < n; ++a) for (unsigned b = 0; b < n; ++b) for (unsigned c = 0; c < n; ++c) for (unsigned d = 0; d < n; ++d) for (unsigned e = 0; e < n; ++e) for (unsigned f = 0; f < n; ++f) x = x * x + f;  // short_loops
  zeros[1 + grid.thread()] = x;
}

RESIDE_TASK(in_condition)(Grid& grid, Span<unsigned> zeros) {
  const volatile unsigned* word = zeros.data();
  if (chosen(grid.node())) grid.node().wait_until([&] { while (*word == 0) {} return true; });  // in_condition
}

RESIDE_TASK(rare_barrier)(Grid& grid, Span<unsigned> zeros) {
  const volatile unsigned* word = zeros.data();
  if (chosen(grid.node())) for (;;) if (*word != 0) grid.node().sync();  // rare_barrier
}

RESIDE_TASK(new_channels)(Grid& grid, Span<unsigned> zeros) {
  const Span memory(reinterpret_cast<uint64_t*>(zeros.data()), zeros.size() / 2);
  const volatile unsigned* word = zeros.data();
  if (chosen(grid.node())) while (*word == 0) reside::Channel<float>(grid, memory, 1, reside::After{1}).next();  // new_channels
}

RESIDE_TASK(fills)(Grid& grid, Span<unsigned> zeros) {
  unsigned* const out = zeros.data();
  const size_t bytes = 4 * (zeros.size() - 1);
  if (chosen(grid.node())) while (*static_cast<volatile unsigned*>(out) == 0) memset(out + 1, 1, bytes);  // fills
}

RESIDE_TASK(everyone)(Grid& grid) {
  grid.view().set(0, 1);  // On the CPU, the first thread to loop keeps its node's others waiting.
  if (grid.nodes() > 1) while (true) {}  // everyone
}

RESIDE_TASK(alone)(Node& node) {
  node.view().set(0, 1);
  while (true) {}
}
// clang-format on

RESIDE_TASK(beside_a_mistake)(Grid& grid, Span<unsigned> zeros) {
  if (chosen(grid.node())) zeros[zeros.size()] = 1;  // beside_a_mistake
  while (grid.node().index() != 1) {
  }
}

/// Node 0 spins, with no wait, for the last node.
RESIDE_TASK(handshake)(Grid& grid, Span<unsigned> zeros) {
  namespace detail = reside::detail;
  unsigned* const word = zeros.data();
  if (grid.leader()) {
    atomic<kStore, kRelaxed, Scope::device>(word, 1U);
    while (atomic<kLoad, kRelaxed, Scope::device>(word + 1) == 0) {
    }
  } else if (grid.thread() == grid.threads() - 1) {
    while (atomic<kLoad, kRelaxed, Scope::device>(word) == 0) {
    }
    atomic<kStore, kRelaxed, Scope::device>(word + 1, 1U);
  }
}

/// Long loops that end, of each form that is polled in its own way. The host has the same.
RESIDE_TASK(finite)(Grid& grid, Span<double> out, unsigned count, unsigned step) {
  if (grid.node().index() < 4 && grid.node().thread() < 3) {
    const unsigned thread = 3 * grid.node().index() + grid.node().thread();
    out[thread] = finite_loops(count + 1021 * thread, step);
  }
}
