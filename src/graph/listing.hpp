// Statements whose repeats become a loop, so that a model's layers are written and compiled once.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace reside::graph {

struct Statement {
  /// Returns the mark that stands for this number in `text`.
  std::string number(std::int64_t value) {
    numbers.push_back(value);
    return "@" + std::to_string(numbers.size() - 1) + "@";
  }

  std::string text;
  std::vector<std::int64_t> numbers;  ///< May grow by the same amount from repeat to repeat.
};

std::string write_statements(std::span<const Statement> statements, const std::string& indent);

}  // namespace reside::graph
