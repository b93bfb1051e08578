#include "problem.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "program/sides.hpp"

namespace bench {
namespace {

std::uint32_t bits(float value) { return std::bit_cast<std::uint32_t>(value); }
float real(std::uint32_t word) { return std::bit_cast<float>(word); }

std::mt19937& generator() {
  static std::mt19937 shared(std::random_device{}());
  return shared;
}

/// A problem whose inputs are drawn one by one.
template <class Draw>
Problem drawn(Shape shape, Draw draw) {
  Problem problem{shape, std::vector<std::uint32_t>(std::size_t{2} * shape.threads()),
                  std::vector<std::uint32_t>(shape.threads()), static_cast<double>(shape.steps)};
  std::ranges::generate(problem.input, draw);
  return problem;
}

/// Whole numbers up to `largest` in size, in random order, that add up to `total`.
std::vector<float> adding_up_to(int total, unsigned count, int largest) {
  std::vector<float> values(count);
  for (unsigned i = 0; i < count; i += 2) {
    values[i] = static_cast<float>(std::uniform_int_distribution(0, largest)(generator()));
    values[i + 1] = -values[i];
  }
  values[0] += static_cast<float>(total);
  std::ranges::shuffle(values, generator());
  return values;
}

/// Each group's weights add up to 1, so its total grows by the sum of its offsets in every step.
Problem sum_problem(Shape shape, unsigned group) {
  Problem problem = drawn(shape, [] { return 0U; });
  for (unsigned first = 0; first < shape.threads(); first += group) {
    const int growth = generator()() % 2 == 0 ? 1 : -1;
    const std::vector<float> weights = adding_up_to(1, group, 1);
    const std::vector<float> offsets = adding_up_to(growth, group, 100);
    for (std::size_t i = 0; i < group; ++i) {
      problem.input[2 * (first + i)] = bits(weights[i]);
      problem.input[2 * (first + i) + 1] = bits(offsets[i]);
      problem.expected[first + i] =
          bits(static_cast<float>(growth) * static_cast<float>(shape.steps));
    }
  }
  return problem;
}

/// The thread whose first word has come to thread i after the last exchange.
std::size_t origin(Shape shape, std::size_t i) {
  const std::size_t count = shape.threads();
  return (i + shape.steps * (count / 2 + kExchangeOffset)) % count;
}

}  // namespace

Problem exchange_problem(Shape shape) {
  Problem problem = drawn(shape, std::ref(generator()));
  for (std::size_t i = 0; i < shape.threads(); ++i)
    problem.expected[i] = problem.input[2 * origin(shape, i)] + shape.steps;
  return problem;
}

Problem node_sum_problem(Shape shape) { return sum_problem(shape, shape.node_threads); }
Problem grid_sum_problem(Shape shape) { return sum_problem(shape, shape.threads()); }

Problem publishing_sum_problem(Shape shape) {
  Problem problem = grid_sum_problem(shape);
  for (std::size_t i = 0; i < shape.threads(); ++i)
    problem.expected[i] += problem.input[2 * origin(shape, i) + 1] + origin(shape, i) + shape.steps;
  return problem;
}

Problem scan_problem(Shape shape) {
  Problem problem = drawn(shape, [] { return bits(static_cast<float>(generator()() % 100)); });
  for (unsigned step = 0; step < shape.steps; ++step) {
    for (std::size_t first = 0; first < shape.threads(); first += shape.node_threads) {
      float prefix = 0;
      for (std::size_t i = first; i < first + shape.node_threads; ++i) {
        prefix += real((problem.expected[i] & kScanBitsKept) | kScanExponent) +
                  real(problem.input[2 * i + 1]);
        problem.expected[i] = bits(prefix);
      }
    }
  }
  return problem;
}

Problem neighbour_problem(Shape shape) {
  Problem problem =
      drawn(shape, [] { return bits(std::uniform_real_distribution<float>(1, 2)(generator())); });
  const std::size_t count = shape.threads();
  std::vector<std::uint32_t>& values = problem.expected;
  for (std::size_t i = 0; i < count; ++i) values[i] = problem.input[2 * i];
  std::vector<std::uint32_t> next(count);
  for (unsigned step = 0; step < shape.steps; ++step, values.swap(next)) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t left =
          i < shape.node_threads ? i + count - shape.node_threads : i - shape.node_threads;
      const std::size_t right =
          i + shape.node_threads < count ? i + shape.node_threads : i + shape.node_threads - count;
      next[i] =
          bits(0.5F * (real(values[left]) + real(values[right])) + real(problem.input[2 * i + 1]));
    }
  }
  return problem;
}

Problem mutex_problem(Shape shape) {
  Problem problem = drawn(shape, std::ref(generator()));
  for (std::size_t leader = 0; leader < shape.threads(); leader += shape.node_threads)
    problem.expected[0] += problem.input[2 * leader] * shape.steps;
  problem.operations *= shape.nodes;
  return problem;
}

}  // namespace bench
