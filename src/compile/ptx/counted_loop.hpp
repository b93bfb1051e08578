// Recognises the loops of PTX that test at their end, and those that count.
#pragma once

#include "compile/ptx/graph.hpp"

namespace reside::detail::ptx {

/// `index += step`, and then the loop goes on if `index relation bound`. Nothing else in the loop
/// writes those three.
struct Count {
  const Statement* comparison;
  std::string_view index;
  std::string_view step;
  std::string_view bound;
  std::string_view relation;  ///< "lt", "gt", or "ne" with few iterations or a power of two a step.
  std::string_view type;      ///< Such as "u32".
  std::optional<u64> most_iterations;  ///< If constants prove that there are only a few thousand.
};

/// The one branch that decides between another iteration and leaving the loop.
struct BottomTest {
  const Statement* branch;
  std::string_view predicate;
  bool repeats_if;
  std::optional<Count> count;
};

std::optional<BottomTest> find_bottom_test(const Graph& graph, const Loop& loop);

}  // namespace reside::detail::ptx
