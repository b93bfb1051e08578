// Brings a product's input from the board into shared memory, and normalises it on the way.
#pragma once

#include "pass.hpp"
#include "product_shape.hpp"

namespace reside::graph {

struct alignas(16) Quad : Board::Quad {};

struct ProductPlaces {
  Sent in;
  Sent out;
  Constant gain;  ///< Padded with zeros to whole steps, like the next.
  Constant bias;
  unsigned first_node;
};

/// A warp takes one step of one row at a time, and each of its lanes a slice's four floats.
template <ProductShape Shape, class Pass>
class Input {
 public:
  RESIDE_DEVICE Input(Pass& pass, const ProductPlaces& places) : pass_(pass), places_(places) {}

  /// The row's floats of the present chunk.
  RESIDE_DEVICE float* of_row(unsigned row) const {
    return pass_.work + row * Shape.input_floats();
  }

  /// The rest of the work area.
  RESIDE_DEVICE float* end() const { return norms_of(Pass::kMostRows); }

  /// Whether this thread's warp has no part in `receive`.
  RESIDE_DEVICE bool is_idle() const { return first_item() >= pass_.count * Shape.chunk_steps; }

  /// The chunk from `first_step` on. It ends with a node barrier.
  template <class Weights>
  RESIDE_DEVICE void receive(unsigned first_step, Weights& weights) const {
    constexpr unsigned kAtOnce = kEach < 8 ? kEach : 8;
    RESIDE_NO_UNROLL
    for (unsigned first = first_item(); first < items(); first += kAtOnce * kWarps)
      receive_some<kAtOnce>(first, first_step, [&] { weights.feed_while_waiting(); });
    pass_.node().sync();
    if constexpr (Shape.norm == Norm::layer) normalise_layer();
    if constexpr (Shape.norm == Norm::rms) {
      const unsigned row = pass_.node().thread();
      if (row < pass_.count) norms_of(row)[2 * kSteps] = inverse_deviation(norms_of(row));
    }
  }

  /// An RMS norm's factor is applied to the sums. Callers: after a further node barrier.
  RESIDE_DEVICE float scaled(float sum, unsigned row) const {
    return Shape.norm == Norm::rms ? sum * norms_of(row)[2 * kSteps] : sum;
  }

 private:
  static constexpr unsigned kWarps = RESIDE_WARPS;
  static constexpr unsigned kSteps = Shape.steps();
  static constexpr unsigned kEach = divide_up(Pass::kMostRows * Shape.chunk_steps, kWarps);

  RESIDE_DEVICE Warp warp() const { return pass_.node().warp(); }

  /// The last warp always has one, since it feeds the weights' stream while it waits.
  RESIDE_DEVICE unsigned first_item() const { return kWarps - 1 - warp().index(); }
  RESIDE_DEVICE unsigned items() const {
    return (Pass::kMostRows == 1 ? 1 : pass_.count) * Shape.chunk_steps;
  }
  RESIDE_DEVICE float* norms_of(unsigned row) const {
    return of_row(Pass::kMostRows) + row * Shape.norm_floats();
  }
  RESIDE_DEVICE Quad& own(unsigned item) const {
    return reinterpret_cast<Quad*>(pass_.work)[item * kSlices + warp().lane()];
  }

  /// Of the item's first float, within the row.
  RESIDE_DEVICE unsigned element(unsigned item, unsigned first_step = 0) const {
    return (first_step + item % Shape.chunk_steps) * kStep + 4 * warp().lane();
  }

  RESIDE_DEVICE Quad constant(Constant vector, unsigned item) const {
    return *reinterpret_cast<const Quad*>(pass_.constants + vector.first + element(item));
  }

  static RESIDE_DEVICE float squares(const Board::Quad& x) {
    return fmaf(x[3], x[3], fmaf(x[2], x[2], fmaf(x[1], x[1], x[0] * x[0])));
  }

  static RESIDE_DEVICE float mean(const float* sums) {
    float total = sums[0];
    RESIDE_UNROLL
    for (unsigned step = 1; step < kSteps; ++step) total += sums[step];
    return total * (1.0F / Shape.inputs);
  }

  static RESIDE_DEVICE float inverse_deviation(const float* squares) {
    return inverse_sqrt(mean(squares) + Shape.epsilon);
  }

  /// Leaves the warp's sum among its row's.
  RESIDE_DEVICE void note(unsigned item, unsigned first, float value) const {
    const float sum = warp().sum(value);
    if (warp().lane() == 0) norms_of(item / kSteps)[first + item % kSteps] = sum;
  }

  template <unsigned N, class Meanwhile>
  RESIDE_DEVICE Array<Board::Quad, N> fetch(const Array<unsigned, N>& items, unsigned first_step,
                                            Meanwhile meanwhile) const {
    constexpr unsigned kWords = Shape.inputs % 4 == 0 ? 1 : 4;
    constexpr unsigned kLast = Shape.inputs - 4 / kWords;
    Array<size_t, N * kWords> words;
    RESIDE_UNROLL
    for (unsigned i = 0; i < N * kWords; ++i) {
      const unsigned item = items[i / kWords];
      words[i] = pass_.word(places_.in, item / Shape.chunk_steps,
                            min(element(item, first_step) + i % kWords, kLast));
    }
    if constexpr (kWords == 1) {
      return pass_.board.receive_quads(words, meanwhile);
    } else {
      return bit_cast<Array<Board::Quad, N>>(pass_.board.receive(words));
    }
  }

  template <unsigned N, class Meanwhile>
  RESIDE_DEVICE void receive_some(unsigned first, unsigned first_step, Meanwhile meanwhile) const {
    constexpr bool kPadded = Shape.inputs % Shape.input_floats() != 0;
    Array<unsigned, N> items;
    Array<Quad, N> gains;
    RESIDE_UNROLL
    for (unsigned i = 0; i < N; ++i) {
      items[i] = first + i * kWarps < this->items() ? first + i * kWarps : first;
      // With whole rounds of warps, all items have the same step.
      if constexpr (Shape.norm == Norm::rms)
        gains[i] = i > 0 && kWarps % kSteps == 0 ? gains[0] : constant(places_.gain, items[i]);
    }
    Array<Board::Quad, N> values = fetch(items, first_step, meanwhile);
    RESIDE_UNROLL
    for (unsigned i = 0; i < N; ++i) {
      if (i > 0 && items[i] == first) break;
      Board::Quad& x = values[i];
      Quad kept;
      RESIDE_UNROLL
      for (unsigned k = 0; k < 4; ++k) {
        if (kPadded && element(items[i], first_step) + k >= Shape.inputs) x[k] = 0;
        kept[k] = Shape.norm == Norm::rms ? x[k] * gains[i][k] : x[k];
      }
      own(items[i]) = kept;
      if constexpr (Shape.norm == Norm::rms) note(items[i], 0, squares(x));
      if constexpr (Shape.norm == Norm::layer) note(items[i], 0, (x[0] + x[1]) + (x[2] + x[3]));
    }
  }

  RESIDE_DEVICE void normalise_layer() const {
    for (unsigned item = warp().index(); item < items(); item += kWarps) {
      const float centre = mean(norms_of(item / kSteps));
      Quad x = own(item);
      RESIDE_UNROLL
      for (unsigned k = 0; k < 4; ++k) x[k] = element(item) + k < Shape.inputs ? x[k] - centre : 0;
      own(item) = x;
      note(item, kSteps, squares(x));
    }
    pass_.node().sync();
    for (unsigned item = warp().index(); item < items(); item += kWarps) {
      const Quad gain = constant(places_.gain, item);
      const Quad bias = constant(places_.bias, item);
      const float factor = inverse_deviation(norms_of(item / kSteps) + kSteps);
      Quad x = own(item);
      RESIDE_UNROLL
      for (unsigned k = 0; k < 4; ++k) x[k] = fmaf(x[k] * factor, gain[k], bias[k]);
      own(item) = x;
    }
    pass_.node().sync();
  }

  Pass& pass_;
  const ProductPlaces& places_;
};

}  // namespace reside::graph
