// A Pass for testing one phase by itself.
#pragma once

#include "pass.hpp"

using reside::Grid;
using reside::Span;
namespace graph = reside::graph;

/// Shared memory has the rows, then a word for each, and then the phase's own.
constexpr unsigned kChosenAt = 256;
constexpr unsigned kWorkAt = 320;

template <unsigned MostRows>
struct TestPass : graph::Pass<MostRows> {
  RESIDE_DEVICE TestPass(Grid& grid, Span<unsigned> board, unsigned row_words,
                         const float* constants, unsigned work_bytes)
      : graph::Pass<MostRows>{grid,
                              reside::Board(grid.node(), board),
                              row_words,
                              0,
                              0,
                              constants,
                              grid.node().shared<graph::Row>(MostRows).data(),
                              0,
                              grid.node().shared<float>(work_bytes / 4, kWorkAt).data()} {}

  template <class RowOf>
  RESIDE_DEVICE void set_rows(unsigned count, RowOf row_of) {
    this->count = count;
    for (const unsigned row : this->node().range(count))
      const_cast<graph::Row*>(this->rows)[row] = row_of(row);
    this->node().sync();
  }

  /// Each row's token is the index of its `width` elements in `from`.
  RESIDE_DEVICE void send(graph::Sent to, Span<const float> from, unsigned width) {
    for (const unsigned i : this->grid.range(this->count * width)) {
      this->board.send(this->word(to, i / width, i % width),
                       from[this->rows[i / width].token * width + i % width]);
    }
  }

  RESIDE_DEVICE void receive(graph::Sent from, Span<float> to, unsigned width) {
    for (const unsigned i : this->grid.range(this->count * width)) {
      to[this->rows[i / width].token * width + i % width] =
          this->board.receive(this->word(from, i / width, i % width));
    }
  }
};
