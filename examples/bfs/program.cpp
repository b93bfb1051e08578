// Breadth-first search in one task, on any graph in compressed sparse rows.
//
// A grid barrier for each level would cost more than a kernel for each does. So in a round, each
// node takes its share of the frontier, and follows it for many levels by itself while it is small.
// A node that runs ahead may give a vertex too great a distance. Whoever lowers it visits the
// vertex again, so the result is always the same.
#include <reside/program.hpp>

using reside::AtomicRef;
using reside::relaxed;
using reside::Span;

RESIDE_CONSTANT(unsigned, levels_per_round, 64);
RESIDE_CONSTANT(unsigned, lanes_per_vertex, 4);
static_assert(32 % lanes_per_vertex == 0);

struct alignas(16) Visit {
  unsigned vertex;
  unsigned distance;
  unsigned first_edge;
  unsigned end_edge;
};

/// The edges from vertex v lead to targets[starts[v]] and on, up to those of the next vertex. A
/// vertex that can't be reached gets the distance 2^32 - 1.
RESIDE_TASK(search)(reside::Grid& grid, Span<const unsigned> starts, Span<const unsigned> targets,
                    unsigned source, Span<unsigned> distances) {
  const size_t n = distances.size();
  assert(starts.size() == n + 1 && source < n);
  const auto sizes = grid.scratch<unsigned>(3);  // Of this round's frontier, the next and the last.
  const auto queued_in = grid.scratch<unsigned>(n, 12);
  const auto frontiers = grid.scratch<unsigned>(2 * n, 12 + 4 * n);
  for (const auto v : grid.range(n)) {
    distances[v] = v == source ? 0 : ~0U;
    queued_in[v] = ~0U;
  }
  if (grid.leader()) frontiers[0] = source, sizes[0] = 1, sizes[1] = 0;
  grid.sync();

  // Each group of lanes has a slot for one vertex of the node's level, and one for the next level.
  reside::Node& node = grid.node();
  const unsigned slots = node.threads() / lanes_per_vertex;
  const unsigned slot = node.thread() / lanes_per_vertex;
  const unsigned lane = node.thread() % lanes_per_vertex;
  Visit* const own = node.shared<Visit>(2 * slots).data();
  unsigned* const counts =
      node.shared<unsigned>(levels_per_round + 1, 2 * slots * sizeof(Visit)).data();

  for (unsigned round = 0; const unsigned size = sizes[round % 3]; ++round) {
    const auto visit = [&](unsigned v, unsigned distance) {
      return Visit{v, distance, starts.data()[v], starts.data()[v + 1]};
    };
    const auto put_off = [&](unsigned v) {
      if (AtomicRef(relaxed, queued_in[v]).exchange(round) == round) return;
      frontiers[(round + 1) % 2 * n + AtomicRef(relaxed, sizes[(round + 1) % 3]).fetch_add(1)] = v;
    };
    const auto cross = [&](unsigned edge, unsigned distance, unsigned level) {
      const AtomicRef known(relaxed, distances[targets[edge]]);
      const Visit to = visit(targets[edge], distance);  // This overlaps with the atomic's trip.
      if (known.fetch_min(distance) <= distance) return;
      const unsigned place = AtomicRef(relaxed, counts[level]).fetch_add(1);
      if (place >= slots) return put_off(to.vertex);
      own[level % 2 * slots + place] = to;
    };
    // A loop with an atomic lets the idle lanes run on, and the barrier is then slow to gather the
    // warp. So each lane's first edge comes before the loop.
    const auto follow = [&](Visit from, unsigned level) {
      unsigned edge = from.first_edge + lane;
      if (edge < from.end_edge) cross(edge, from.distance + 1, level);
      while ((edge += lanes_per_vertex) < from.end_edge) [[unlikely]]
        cross(edge, from.distance + 1, level);
    };

    if (grid.leader()) sizes[(round + 2) % 3] = 0;
    for (const auto level : node.range(levels_per_round + 1)) counts[level] = 0;
    node.sync();
    for (unsigned i = slot * grid.nodes() + node.index(); i < size; i += slots * grid.nodes()) {
      const unsigned v = frontiers[round % 2 * n + i];
      follow(visit(v, AtomicRef(relaxed, distances[v]).load()), 0);
    }
    for (unsigned level = 0;; ++level) {
      node.sync();
      const unsigned count = counts[level];
      const Visit from = own[level % 2 * slots + slot];
      if (count == 0 || count > slots || level == levels_per_round) {
        if (slot < count && lane == 0) put_off(from.vertex);
        break;
      }
      if (slot < count) follow(from, level + 1);
    }
    grid.sync();
  }
}
