// A row's random input, and the output that a plain loop on the host gives for it.
#pragma once

#include <cstdint>
#include <vector>

namespace bench {

struct Shape {
  unsigned threads() const { return nodes * node_threads; }

  unsigned nodes;
  unsigned node_threads;
  unsigned steps;
};

struct Problem {
  Shape shape;
  std::vector<std::uint32_t> input;
  std::vector<std::uint32_t> expected;
  double operations;  ///< What the time is divided by.
};

/// One timed run of either side.
struct Run {
  double seconds;
  std::vector<std::uint32_t> output;
};

/// Each matches a loop in program/workloads.hpp.
Problem exchange_problem(Shape shape);
Problem node_sum_problem(Shape shape);
Problem grid_sum_problem(Shape shape);
Problem publishing_sum_problem(Shape shape);
Problem scan_problem(Shape shape);
Problem neighbour_problem(Shape shape);
Problem mutex_problem(Shape shape);

}  // namespace bench
