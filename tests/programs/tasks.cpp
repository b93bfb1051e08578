// Tasks for the tests of the queue, a mesh's life and its neighbours.
#include <reside/program.hpp>

using reside::Grid;
using reside::Node;
using reside::Span;

RESIDE_CONSTANT(unsigned, version, 1);

// The view's words.
constexpr size_t kReleased = 0;
constexpr size_t kHolding = 4;
constexpr size_t kInits = 8;

unsigned calls;

RESIDE_INIT(Node& node) {
  if (node.leader()) node.view().set(kInits, node.view().get<uint32_t>(kInits) + 1);
  node.sync();
  RESIDE_ASSERT(version != 0 && node.ticket() == 0);
}

RESIDE_TASK(where)(Node& node) { return node.index(); }
RESIDE_TASK(describe)(Grid& grid) { return grid.sum(grid.leader() ? 1000 * version + ++calls : 0); }

RESIDE_TASK(echo)(Node& node, uint64_t word) {
  if (node.leader()) {
    node.count(0);
    node.count(1, node.ticket() * node.ticket());
  }
  return word ^ node.ticket();
}

static void hold(Node& node) {
  if (!node.leader()) return;
  node.view().set<uint32_t>(kHolding, 1);
  node.wait_until([&] { return node.view().get<uint32_t>(kReleased) != 0; });
}

RESIDE_TASK(hold)(Node& node) { hold(node); }
RESIDE_TASK(hold_all)(Grid& grid) { hold(grid.node()); }

RESIDE_TASK(increment)(Node& node, Span<uint32_t> words) {
  for (const size_t i : node.range(words.size())) words[i] += 1;
}

RESIDE_TASK(first_of)(Node& /*node*/, Span<const uint32_t> words) { return words[0]; }

RESIDE_TASK(hold_and_increment)(Node& node, Span<uint32_t> words) {
  hold(node);
  if (node.leader()) words[0] += 1;
}

RESIDE_TASK(hold_all_and_increment)(Grid& grid, Span<uint32_t> words) {
  hold(grid.node());
  if (grid.leader()) words[0] += 1;
}

RESIDE_TASK(hold_and_read)(Node& node, Span<const uint32_t> words) {
  hold(node);
  return node.leader() ? words[0] : 0;
}

/// Writes the first word, and then faults.
RESIDE_TASK(spoil)(Grid& grid, Span<uint32_t> words) {
  if (grid.leader()) words[0] = 99;
  if (grid.leader()) words[words.size()] = 99;
}

/// Its result depends on its order with every other task that shares memory with it.
RESIDE_TASK(mix)(Node& node, Span<uint64_t> to, Span<const uint64_t> from, uint64_t salt) {
  if (node.thread() != node.threads() - 1) return;
  for (size_t i = 0; i < from.size(); ++i) salt = salt * 31 + from[i];
  for (size_t i = 0; i < to.size(); ++i) to[i] = to[i] * 33 + salt;
}

/// Has no wait, and ends by itself after 20 s.
RESIDE_TASK(run_away)(Grid& grid) {
  // Nothing stops a loop outside a task, as nothing stops one on an AMD GPU.
  reside::detail::arch::pass<reside::detail::Landmark::task_ends>();
  const uint64_t start = reside::detail::arch::now_ns();
  const volatile uint8_t* released = reside::detail::node_resources().view + kReleased;
  while (grid.leader() && *released == 0 &&
         reside::detail::arch::now_ns() - start < 20'000'000'000) {
  }
}

RESIDE_TASK(work)(Grid& grid, uint64_t nanoseconds) {
  const reside::Region region("a \"slow\" part");
  const uint64_t end = reside::detail::arch::now_ns() + nanoseconds;
  if (grid.leader()) grid.node().wait_until([&] { return reside::detail::arch::now_ns() >= end; });
  grid.sync();
}

/// A step whose order matters. Returns the node.
RESIDE_TASK(stir)(Node& node, Span<uint64_t> words, unsigned to, unsigned from) {
  if (node.thread() == node.threads() - 1) words[to] = words[to] * 31 + words[from] + node.ticket();
  return node.index();
}

RESIDE_TASK(stir_all)(Grid& grid, Span<uint64_t> words) {
  for (const size_t i : grid.range(words.size())) words[words.size() - 1 - i] *= 3;
}

RESIDE_TASK(add)(Grid& grid, Span<uint32_t> words, uint32_t amount) {
  const uint32_t total = grid.sum_over(words.size(), [&](size_t i) { return words[i] += amount; });
  grid.sync();
  return total;
}

/// Takes all 29 words.
RESIDE_TASK(wide)(Grid& grid, uint64_t a, Span<uint64_t> b, Span<uint64_t> c, Span<uint64_t> d,
                  Span<uint64_t> e, Span<uint64_t> f, int64_t g, double h, uint64_t i,
                  Span<uint64_t> j, Span<uint64_t> k, Span<uint64_t> l, Span<uint64_t> m,
                  Span<uint64_t> n, Span<uint64_t> o, Span<uint64_t> p, uint64_t q) {
  const uint64_t spans =
      b[0] + c[0] + d[0] + e[0] + f[0] + j[0] + k[0] + l[0] + m[0] + n[0] + o[0] + p[0];
  const uint64_t own =
      spans + (a >> 1) + (g >> 2) + (reside::bit_cast<uint64_t>(h) >> 3) + (i >> 4) + (q >> 5);
  return grid.max(own) == grid.min(own) ? own : 0;
}

reside::TicketMutex<> mutex;

/// Each mistake leaves the lock held.
RESIDE_TASK(fail)(Grid& grid, unsigned kind, unsigned node) {
  if (grid.leader()) static_cast<void>(mutex.lock(grid.node()));
  const bool culprit = grid.node().index() == node;
  grid.sync();
  if (kind == 0 && !culprit) grid.sync();                                  // skipped barrier
  if (kind == 1 && culprit) grid.scratch<uint32_t>(1)[1] = 0;              // stray access
  if (kind == 2 && culprit) grid.node().wait_until([] { return false; });  // missed deadline
}
