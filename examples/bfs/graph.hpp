// Graphs for the breadth-first search, and a plain search to compare it with.
#pragma once

#include <algorithm>
#include <random>

#include "../common/refuse.hpp"

namespace bfs {

constexpr unsigned kUnreached = ~0U;

/// Compressed sparse rows, with at most 2^29 vertices and 2^31 edges.
struct Graph {
  std::size_t vertices() const { return starts.size() - 1; }

  /// What the program's manifest must give it.
  std::size_t scratch_bytes() const { return 12 * vertices() + 12; }

  std::vector<unsigned> distances_from(unsigned source) const {
    std::vector<unsigned> distances(vertices(), kUnreached);
    std::vector<unsigned> queue{source};
    distances.at(source) = 0;
    for (std::size_t head = 0; head < queue.size(); ++head) {
      const unsigned from = queue[head];
      for (unsigned edge = starts[from]; edge < starts[from + 1]; ++edge) {
        if (distances[targets[edge]] != kUnreached) continue;
        distances[targets[edge]] = distances[from] + 1;
        queue.push_back(targets[edge]);
      }
    }
    return distances;
  }

  std::vector<unsigned> starts{0};
  std::vector<unsigned> targets;
};

/// Each cell of a square leads to the four beside it, in a random order. Each of those edges is
/// left out with the chance `missing`.
inline Graph square_grid(unsigned side, double missing, unsigned seed) {
  constexpr unsigned kLongestSide = 16'384;
  if (side == 0 || side > kLongestSide)
    examples::refuse("the side must be from 1 to {}, not {}", kLongestSide, side);
  std::minstd_rand generator(seed);
  Graph graph;
  for (unsigned cell = 0; cell < side * side; ++cell) {
    const auto join = [&](bool inside, unsigned other) {
      if (inside && !std::bernoulli_distribution(missing)(generator))
        graph.targets.push_back(other);
    };
    join(cell % side != 0, cell - 1);
    join(cell % side != side - 1, cell + 1);
    join(cell / side != 0, cell - side);
    join(cell / side != side - 1, cell + side);
    std::shuffle(graph.targets.begin() + graph.starts.back(), graph.targets.end(), generator);
    graph.starts.push_back(static_cast<unsigned>(graph.targets.size()));
  }
  return graph;
}

}  // namespace bfs
