// Fuses a graph's operations into phases, each of which sends one vector.
//
// What crosses the board loses two bits, so the result depends on this fusion, and that on the
// graph alone.
#pragma once

#include <optional>

#include "graph/operations.hpp"

namespace reside::graph {

/// Operations are named by their numbers.
struct Phase {
  enum class Kind { formula, product, attention, groups };

  Kind kind;
  unsigned result;
  std::vector<unsigned> inputs{};  ///< That it receives. Those of a formula are among its `terms`.

  // A formula, which may follow products of one input.
  std::vector<unsigned> products{};
  std::vector<unsigned> terms{};  ///< Constants, tables and other phases' results.
  std::vector<unsigned> steps{};  ///< Element by element, in order.

  std::vector<unsigned> norms{};  ///< Of a product's input, or of attention's query and key.
  std::optional<unsigned> rotary{};
};

/// In an order in which they can run. The last gives `result`.
std::vector<Phase> fuse(const std::vector<Operation>& operations, unsigned result);

}  // namespace reside::graph
