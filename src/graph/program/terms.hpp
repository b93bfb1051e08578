// What an element-wise formula reads, and the phase that is nothing but such a formula.
//
// A term is requested early and used late, so that its trip overlaps with a product.
#pragma once

#include "activations.hpp"
#include "pass.hpp"

namespace reside::graph {

/// A row of a table, by the token or by the position.
template <class T, bool ByToken>
struct Gathered {
  const unsigned char* table;
  unsigned width;
};

template <class Pass>
RESIDE_DEVICE Board::Pending request(Pass& pass, Sent vector, unsigned row, unsigned element) {
  return pass.board.request(pass.word(vector, row, element));
}

template <class Pass>
RESIDE_DEVICE float request(Pass& pass, Constant vector, unsigned /*row*/, unsigned element) {
  return pass.constants[vector.first + element];
}

template <class Pass, class T, bool ByToken>
RESIDE_DEVICE float request(Pass& pass, Gathered<T, ByToken> from, unsigned row, unsigned element) {
  const size_t index = ByToken ? pass.rows[row].token : pass.rows[row].position;
  return reinterpret_cast<const T*>(from.table)[index * from.width + element];
}

RESIDE_DEVICE float arrived(const Board& board, Board::Pending& term) {
  return board.receive(term);
}
RESIDE_DEVICE float arrived(const Board& /*board*/, float term) { return term; }

template <unsigned Width, class Pass, class Formula, class... Terms>
RESIDE_DEVICE void map(Pass& pass, Sent out, Formula formula, Terms... terms) {
  for (const unsigned i : pass.grid.range(pass.count * Width)) {
    const unsigned row = i / Width;
    const auto finish = [&](auto... early) { return formula(arrived(pass.board, early)...); };
    pass.board.send(pass.word(out, row, i % Width),
                    finish(request(pass, terms, row, i % Width)...));
  }
  pass.node().sync();
}

}  // namespace reside::graph
