// One pass of a graph over some tokens, as each thread sees it.
#pragma once

#include <reside/device/board.hpp>
#include <reside/program.hpp>

#include "protocol.hpp"

namespace reside::graph {

/// A token of the pass. Those of one sequence are neighbours, at consecutive positions.
struct Row {
  unsigned token;
  unsigned position;
  unsigned* cache;  ///< Its sequence's.
};

/// A vector on the board, for each row. It begins at a multiple of 32.
struct Sent {
  unsigned first;
};

/// Floats among the pass's constants, from a multiple of 4.
struct Constant {
  unsigned first;
};

/// A phase is a function that every thread of the grid calls with the pass. It receives vectors
/// from the board, sends each of its own elements once for each of the `count` rows, and makes no
/// grid collective. The bits of what it sends depend on neither the nodes, the warps nor the other
/// rows. A grid barrier lies between two passes.
template <unsigned MostRows>
struct Pass {
  static constexpr unsigned kMostRows = MostRows;

  RESIDE_DEVICE Node& node() const { return grid.node(); }

  /// This node's number when they are counted from `first`. Phases that follow each other begin at
  /// different nodes, so that a node is often free to prepare its next one.
  RESIDE_DEVICE unsigned rank(unsigned first) const {
    return node().index() - first + (node().index() < first ? grid.nodes() : 0);
  }

  RESIDE_DEVICE size_t word(Sent vector, unsigned row, unsigned element) const {
    return row * row_words + vector.first + element;
  }

  /// A word of the board that there is for each kSpan positions of the longest sequence.
  RESIDE_DEVICE size_t word_of_span(unsigned span, unsigned row, unsigned first) const {
    return size_t{MostRows} * row_words + (size_t{span} * MostRows + row) * span_words + first;
  }

  Grid& grid;
  Board board;
  unsigned row_words;
  unsigned span_words;
  unsigned cache_words;  ///< For each kCacheBlock positions, of all attentions.
  const float* constants;
  const Row* rows;  ///< In shared memory.
  unsigned count;   ///< Of rows. It never grows from one pass of a task to the next.

  /// Shared memory, aligned to 16 bytes. A phase that uses it ends with a node barrier.
  float* work;
};

}  // namespace reside::graph
