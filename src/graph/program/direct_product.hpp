// A product that reads its weights straight from memory, as on the CPU. A warp has a block, and
// each lane one of its rows.
#pragma once

#include <reside/device/whole_warp.hpp>

#include "input.hpp"
#include "terms.hpp"

namespace reside::graph {

template <Format>
struct Stored {
  using Type = signed char;
};
template <>
struct Stored<Format::f32> {
  using Type = float;
};
template <>
struct Stored<Format::f16> {
  using Type = Half;
};
template <>
struct Stored<Format::bf16> {
  using Type = Bf16;
};

template <ProductShape Shape, class Pass, class Weights>
class DirectProduct {
 public:
  RESIDE_DEVICE DirectProduct(Pass& pass, Weights& weights, const ProductPlaces& places)
      : pass_(pass), weights_(weights), places_(places), input_(pass, places) {}

  template <class Formula, class... Terms>
  RESIDE_DEVICE void run(unsigned first_block, unsigned blocks, Formula formula, Terms... terms) {
    Node& node = pass_.node();
    input_.receive(0, weights_);
    for (unsigned done = 0; done < blocks; done += kBatchBlocks) {
      const unsigned count = min(blocks - done, kBatchBlocks);
      multiply_batch(weights_.take(size_t{count} * kBlockBytes), count);
      node.sync();
      const unsigned first = (first_block + done) * kOutputs;
      const unsigned outputs = min(count * kOutputs, Shape.outputs - first);
      for (unsigned row = 0; row < pass_.count; ++row) {
        for (const unsigned i : node.range(outputs)) {
          Array<float, Shape.products> products;
          for (unsigned k = 0; k < Shape.products; ++k)
            products[k] = input_.scaled(sums(row, i / kOutputs)[k * kOutputs + i % kOutputs], row);
          const auto finish = [&](auto... early) {
            return formula(products, arrived(pass_.board, early)...);
          };
          pass_.board.send(pass_.word(places_.out, row, first + i),
                           finish(request(pass_, terms, row, first + i)...));
        }
      }
      node.sync();
    }
  }

 private:
  using Weight = typename Stored<Shape.format>::Type;
  static constexpr unsigned kOutputs = Shape.block_outputs();
  static constexpr unsigned kBlockBytes = Shape.block_bytes();
  static constexpr unsigned kAtOnce = Pass::kMostRows < 4 ? Pass::kMostRows : 4;
  static constexpr unsigned kAhead = 4096;  ///< Bytes.
  using Sums = Array<Lanes<float>, kAtOnce>;

  RESIDE_DEVICE float* sums(unsigned row, unsigned block) const {
    return input_.end() + (row * kBatchBlocks + block) * 32;
  }

  RESIDE_DEVICE void multiply_batch(const unsigned char* weights, unsigned count) const {
    const unsigned own = pass_.node().warp().index();
    const unsigned rows = pass_.count;
    whole_warp(pass_.node().warp(), [&](WholeWarp lanes) {
      for (unsigned block = own; block < count; block += RESIDE_WARPS) {
        for (unsigned first = 0; first < rows; first += kAtOnce) {
          const Sums totals =
              multiply_block(lanes, weights + size_t{block} * kBlockBytes, input_.of_row(first));
          for (unsigned i = 0; i < kAtOnce; ++i)
            lanes.store(sums(first + i, block), 0, totals[i] + 0.0F);
        }
      }
    });
  }

  static RESIDE_DEVICE Sums multiply_block(WholeWarp lanes, const unsigned char* at,
                                           const float* x) {
    Sums waiting[5];  // For each level of the tree, a sum whose neighbour is still to come.
    for (unsigned slice = 0;; ++slice) {
      Sums sums = multiply_slice(lanes, at, x + 4 * slice, Shape.slice_steps(slice));
      unsigned level = 0;
      for (; (slice >> level) % 2 == 1; ++level) {
        RESIDE_UNROLL
        for (unsigned i = 0; i < kAtOnce; ++i) sums[i] += waiting[level][i];
      }
      if (slice == kSlices - 1) return sums;
      waiting[level] = sums;
    }
  }

  static RESIDE_DEVICE Sums multiply_slice(WholeWarp lanes, const unsigned char*& at,
                                           const float* x, unsigned steps) {
    Sums sums;
    RESIDE_UNROLL
    for (unsigned i = 0; i < kAtOnce; ++i) sums[i] = 0.0F;
    Lanes<float> scale = 1.0F;
    for (unsigned step = 0; step < steps; ++step, at += sizeof(Weight) * 4 * 32, x += kStep) {
      if (Shape.format == Format::int8 && step % kScaleSteps == 0) {
        scale = Lanes<float>(lanes.load(reinterpret_cast<const Bf16*>(at), 0));
        at += sizeof(Bf16) * 32;
      }
      RESIDE_UNROLL
      for (unsigned line = 0; line < 2 * sizeof(Weight); ++line)
        WholeWarp::prefetch(at + kAhead + 64 * line);
      RESIDE_UNROLL
      for (unsigned k = 0; k < 4; ++k) {
        Lanes<float> weight(lanes.load(reinterpret_cast<const Weight*>(at), 32 * k));
        if constexpr (Shape.format == Format::int8) weight *= scale;
        RESIDE_UNROLL
        for (unsigned i = 0; i < kAtOnce; ++i)
          sums[i] = fma(weight, Lanes<float>(x[i * Shape.input_floats() + k]), sums[i]);
      }
    }
    return sums;
  }

  Pass& pass_;
  Weights& weights_;
  const ProductPlaces& places_;
  Input<Shape, Pass> input_;
};

}  // namespace reside::graph
