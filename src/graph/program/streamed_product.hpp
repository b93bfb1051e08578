// A product whose weights stream through shared memory, as on a GPU. A thread has one slice of a row in
// each tile, for all rows of the pass, so the chains of fma need no shuffle.
#pragma once

#include "input.hpp"
#include "terms.hpp"

namespace reside::graph {

template <ProductShape Shape, class Pass, class Weights>
class StreamedProduct {
 public:
  StreamedProduct(Pass& pass, Weights& weights, const ProductPlaces& places)
      : pass_(pass), weights_(weights), places_(places), input_(pass, places) {}

  template <class Formula, class... Terms>
  void run(unsigned first_block, unsigned blocks, Formula formula, Terms... terms) {
    Node& node = pass_.node();
    // The last warp is left to fetch, and the first ones to receive.
    const unsigned finisher = (node.thread() + 64) % node.threads();
    const unsigned row = finisher / kOutputs;
    left_ = blocks * divide_up(Shape.steps(), Shape.piece_steps);
    RESIDE_NO_UNROLL
    for (unsigned block = 0; block < (Shape.node_blocks == 1 ? 1 : blocks); ++block) {
      const unsigned output = (first_block + block) * kOutputs + finisher % kOutputs;
      const bool finishes = row < pass_.count && output < Shape.outputs;
      const auto multiply = [&](auto... early) {
        if (finishes && input_.is_idle()) (arrived(pass_.board, early), ...);
        multiply_block(block);
        STAMP(pass_, 3);
        if (!finishes) return;
        const auto products = totals(row, finisher % kOutputs);
        pass_.board.send(pass_.word(places_.out, row, output), formula(products, arrived(pass_.board, early)...));
        STAMP(pass_, 4);
      };
      multiply(finishes ? request(pass_, terms, row, output) : decltype(request(pass_, terms, 0, 0)){}...);
    }
    node.sync();
    weights_.refill();
    STAMP(pass_, 5);
  }

 private:
  static constexpr unsigned kRows = Pass::kMostRows;
  static constexpr unsigned kTiles = Shape.tiles;
  static constexpr unsigned kOutputs = Shape.block_outputs();
  static constexpr unsigned kTileWords = Shape.weight_bytes();
  static constexpr bool kChunked = Shape.chunk_steps < Shape.steps();
  using Sums = Array<float, kRows * kTiles>;

  struct alignas(kTiles * kTileWords > 4 ? 16 : 4 * kTiles * kTileWords) Words : Array<unsigned, kTiles * kTileWords> {};
  struct alignas(2 * kTiles) Scales : Array<Bf16, kTiles> {};

  /// Weight k of a thread's four.
  static float widen(const unsigned* words, unsigned k, float scale) {
    if constexpr (Shape.format == Format::f32) {
      return bit_cast<float>(words[k]);
    } else if constexpr (Shape.format == Format::bf16) {
      return bit_cast<float>(k % 2 == 0 ? words[k / 2] << 16 : words[k / 2] & 0xffff0000);
    } else if constexpr (Shape.format == Format::f16) {
      return bit_cast<Half>(static_cast<unsigned short>(words[k / 2] >> (k % 2 * 16)));
    } else {
      // The byte is 128 above its value. Within a float it is 32,896 above, and the rest is exact.
      const unsigned moved = k == 0 ? words[0] << 8 : words[0] >> (8 * k - 8);
      return fmaf(bit_cast<float>((moved & 0xff00) | 0x47000000), scale, -32896 * scale);
    }
  }

  template <unsigned Steps>
  void multiply_piece(unsigned first_step, Sums& sums) {
    if (kChunked && first_step % Shape.chunk_steps == 0) {
      pass_.node().sync();
      input_.receive(first_step);
    }
    const unsigned thread = pass_.node().thread();
    const unsigned char* const piece = weights_.take();
    const Quad* const x = reinterpret_cast<const Quad*>(input_.of_row(0)) +
                          ((kChunked ? first_step % Shape.chunk_steps : first_step) * kSlices + thread / kTileRows);
    Scales scales{};
    RESIDE_UNROLL
    for (unsigned step = 0; step < Steps; ++step) {
      const unsigned char* const end = piece + Shape.piece_bytes(step + 1);
      const Words* const line = reinterpret_cast<const Words*>(end) - kSlices * kTileRows;
      if (Shape.format == Format::int8 && step % kScaleSteps == 0)
        scales = reinterpret_cast<const Scales*>(piece + Shape.piece_bytes(step))[thread];
      const Words words = line[thread];
      float weights[kTiles][4];
      RESIDE_UNROLL
      for (unsigned i = 0; i < 4 * kTiles; ++i)
        weights[i / 4][i % 4] = widen(&words[i / 4 * kTileWords], i % 4, scales[i / 4]);
      RESIDE_UNROLL
      for (unsigned row = 0; row < kRows; ++row) {
        const Quad inputs = x[(row * Shape.chunk_steps + step) * kSlices];
        RESIDE_UNROLL
        for (unsigned i = 0; i < 4 * kTiles; ++i) {
          float& sum = sums[row * kTiles + i % kTiles];
          sum = fmaf(weights[i % kTiles][i / kTiles], inputs[i / kTiles], sum);
        }
      }
    }
    weights_.release(--left_);
  }

  /// Leaves each warp's sums in shared memory, and ends with a node barrier.
  void multiply_block(unsigned block) {
    constexpr unsigned kWhole = Shape.steps() / Shape.piece_steps * Shape.piece_steps;
    if (!kChunked && block == 0) input_.receive(0);
    Sums sums{};
    RESIDE_NO_UNROLL
    for (unsigned step = 0; step != kWhole; step += Shape.piece_steps)
      multiply_piece<Shape.piece_steps>(step, sums);
    if constexpr (kWhole < Shape.steps()) multiply_piece<Shape.steps() - kWhole>(kWhole, sums);
    STAMP(pass_, 2);
    if (block != 0) pass_.node().sync();
    keep(sums);
    pass_.node().sync();
  }

  /// A warp has two slices. Each half of it takes every second sum from the other half.
  void keep(const Sums& sums) const {
    constexpr unsigned kPairs = divide_up(kRows * kTiles, 2);
    constexpr unsigned kAtOnce = kPairs < 8 ? kPairs : 8;
    const Warp warp = pass_.node().warp();
    const unsigned half = kRows * kTiles == 1 ? 0 : warp.lane() / kTileRows;
    const auto of_pair = [&](unsigned pair, unsigned which) {
      return which == 0 ? sums[2 * pair] : sums[min(2 * pair + 1, kRows * kTiles - 1)];
    };
    RESIDE_UNROLL
    for (unsigned first = 0; first < kPairs; first += kAtOnce) {
      Array<float, kAtOnce> others;
      RESIDE_UNROLL
      for (unsigned i = 0; i < kAtOnce; ++i) others[i] = of_pair(first + i, 1 - half);
      others = warp.broadcast(others, warp.lane() ^ kTileRows);
      RESIDE_UNROLL
      for (unsigned i = 0; i < kAtOnce; ++i) {
        const unsigned index = 2 * (first + i) + half;
        if (kRows * kTiles > 1 || warp.lane() < kTileRows) {
          *kept(index / kTiles, warp.index(), index % kTiles * kTileRows + warp.lane() % kTileRows) =
              of_pair(first + i, half) + others[i];
        }
      }
    }
  }

  float* kept(unsigned row, unsigned warp, unsigned weight_row) const {
    return input_.end() + ((warp * kRows + row) * Shape.block_rows() + weight_row);
  }

  template <unsigned Warps>
  float tree(unsigned row, unsigned first, unsigned weight_row) const {
    if constexpr (Warps == 1) {
      return *kept(row, first, weight_row);
    } else {
      return tree<Warps / 2>(row, first, weight_row) + tree<Warps / 2>(row, first + Warps / 2, weight_row);
    }
  }

  Array<float, Shape.products> totals(unsigned row, unsigned output) const {
    Array<float, Shape.products> all;
    // Adding zero hides whether the padding turned a sum of -0 into +0.
    RESIDE_UNROLL
    for (unsigned i = 0; i < Shape.products; ++i)
      all[i] = input_.scaled(tree<kStreamWarps>(row, 0, i * kOutputs + output) + 0.0F, row);
    return all;
  }

  Pass& pass_;
  Weights& weights_;
  const ProductPlaces& places_;
  Input<Shape, Pass> input_;
  unsigned left_ = 0;  ///< Pieces.
};

}  // namespace reside::graph
