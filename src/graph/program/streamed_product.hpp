// A product whose weights stream through shared memory, as on a GPU. A thread has one slice of a
// row in each tile, for all rows of the pass, so the chains of fma need no shuffle.
#pragma once

#include "input.hpp"
#include "terms.hpp"

namespace reside::graph {

template <ProductShape Shape, class Pass, class Weights>
class StreamedProduct {
 public:
  RESIDE_DEVICE StreamedProduct(Pass& pass, Weights& weights, const ProductPlaces& places)
      : pass_(pass), weights_(weights), places_(places), input_(pass, places) {}

  template <class Formula, class... Terms>
  RESIDE_DEVICE void run(unsigned first_block, unsigned blocks, Formula formula, Terms... terms) {
    Node& node = pass_.node();
    const unsigned finisher = node.thread();
    left_ = blocks * divide_up(Shape.steps(), Shape.piece_steps);
    RESIDE_NO_UNROLL
    for (unsigned block = 0; block < (Shape.node_blocks == 1 ? 1 : blocks); ++block) {
      const unsigned output = (first_block + block) * kOutputs + finisher % kOutputs;
      const auto has = [&](unsigned row) { return row < pass_.count && output < Shape.outputs; };
      const auto finish = [&](unsigned row, auto... early) {
        const auto products = totals(row, finisher % kOutputs);
        pass_.board.send(pass_.word(places_.out, row, output),
                         formula(products, arrived(pass_.board, early)...));
      };
      const unsigned row = finisher / kOutputs;
      const auto multiply = [&](auto... early) {
        if (has(row) && input_.is_idle()) (arrived(pass_.board, early), ...);
        multiply_block(block);
        if (has(row)) finish(row, early...);
      };
      multiply(has(row) ? request(pass_, terms, row, output)
                        : decltype(request(pass_, terms, 0, 0)){}...);
      if constexpr (kRows * kOutputs > kThreads) {
        constexpr unsigned kLater = kThreads / kOutputs;
        static_assert(kRows <= 2 * kLater);
        if (has(row + kLater)) finish(row + kLater, request(pass_, terms, row + kLater, output)...);
      }
    }
    node.sync();
    weights_.end_phase();
  }

 private:
  static constexpr unsigned kRows = Pass::kMostRows;
  static constexpr unsigned kTileRows = Shape.tile_rows;
  static constexpr unsigned kThreads = kSlices * kTileRows;
  static constexpr unsigned kTiles = Shape.tiles;
  static constexpr unsigned kOutputs = Shape.block_outputs();
  static constexpr unsigned kTileWords = Shape.weight_bytes();
  static constexpr bool kChunked = Shape.chunk_steps < Shape.steps();
  using Sums = Array<float, kRows * kTiles>;

  static constexpr unsigned kAtOnce = Shape.tiles_at_once();

  struct alignas(4 * kAtOnce * kTileWords) Words : Array<unsigned, kAtOnce * kTileWords> {};
  struct alignas(2 * kTiles) Scales : Array<Bf16, kTiles> {};

  /// Weight k of a thread's four.
  static RESIDE_DEVICE float widen(const unsigned* words, unsigned k, float scale) {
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
  RESIDE_DEVICE void multiply_piece(unsigned first_step, Sums& sums) {
    if (kChunked && first_step % Shape.chunk_steps == 0) {
      pass_.node().sync();
      input_.receive(first_step, weights_);
    }
    const unsigned thread = pass_.node().thread();
    const unsigned char* const piece = weights_.take(left_--);
    const Quad* const x =
        reinterpret_cast<const Quad*>(input_.of_row(0)) +
        ((kChunked ? first_step % Shape.chunk_steps : first_step) * kSlices + thread / kTileRows);
    Scales scales{};
    RESIDE_UNROLL
    for (unsigned step = 0; step < Steps; ++step) {
      const unsigned char* const end = piece + Shape.piece_bytes(step + 1);
      const Words* const line = reinterpret_cast<const Words*>(end) - kTiles / kAtOnce * kThreads;
      if (Shape.format == Format::int8 && step % kScaleSteps == 0)
        scales = reinterpret_cast<const Scales*>(piece + Shape.piece_bytes(step))[thread];
      float weights[kTiles][4];
      RESIDE_UNROLL
      for (unsigned first = 0; first < kTiles; first += kAtOnce) {
        const Words words = line[first / kAtOnce * kThreads + thread];
        RESIDE_UNROLL
        for (unsigned i = 0; i < 4 * kAtOnce; ++i)
          weights[first + i / 4][i % 4] =
              widen(&words[i / 4 * kTileWords], i % 4, scales[first + i / 4]);
      }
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
  }

  /// Leaves each warp's sums in shared memory, and ends with a node barrier.
  RESIDE_DEVICE void multiply_block(unsigned block) {
    constexpr unsigned kWhole = Shape.steps() / Shape.piece_steps * Shape.piece_steps;
    if (!kChunked && block == 0) input_.receive(0, weights_);
    Sums sums{};
    RESIDE_NO_UNROLL
    for (unsigned step = 0; step != kWhole; step += Shape.piece_steps)
      multiply_piece<Shape.piece_steps>(step, sums);
    if constexpr (kWhole < Shape.steps()) multiply_piece<Shape.steps() - kWhole>(kWhole, sums);
    if (block != 0) pass_.node().sync();
    keep<kTileRows>(sums, 0, 1);
    pass_.node().sync();
  }

  /// Adds the warp's slices, from those that are Distance lanes apart on. Of two lanes, each takes
  /// every second sum. `sums[i]` is the thread's sum `first + i * stride`.
  template <unsigned Distance, unsigned N>
  RESIDE_DEVICE void keep(const Array<float, N>& sums, unsigned first, unsigned stride) const {
    const Warp warp = pass_.node().warp();
    if constexpr (Distance == 32) {
      RESIDE_UNROLL
      for (unsigned i = 0; i < N; ++i) {
        const unsigned index = first + i * stride;
        if (index < kRows * kTiles)
          *kept(index / kTiles, warp.index(),
                index % kTiles * kTileRows + warp.lane() % kTileRows) = sums[i];
      }
    } else {
      constexpr unsigned kPairs = divide_up(N, 2);
      constexpr unsigned kTogether = kPairs < 8 ? kPairs : 8;
      const bool upper = (warp.lane() & Distance) != 0;
      const auto of_pair = [&](unsigned pair, bool second) {
        return second ? sums[min(2 * pair + 1, N - 1)] : sums[2 * pair];
      };
      Array<float, kPairs> joined;
      RESIDE_UNROLL
      for (unsigned pair = 0; pair < kPairs; pair += kTogether) {
        Array<float, kTogether> others;
        RESIDE_UNROLL
        for (unsigned i = 0; i < kTogether; ++i) others[i] = of_pair(pair + i, !upper);
        others = warp.broadcast(others, warp.lane() ^ Distance);
        RESIDE_UNROLL
        for (unsigned i = 0; i < kTogether; ++i)
          joined[pair + i] = of_pair(pair + i, upper) + others[i];
      }
      keep<2 * Distance>(joined, first + (upper ? stride : 0), 2 * stride);
    }
  }

  RESIDE_DEVICE float* kept(unsigned row, unsigned warp, unsigned weight_row) const {
    return input_.end() + ((warp * kRows + row) * Shape.block_rows() + weight_row);
  }

  template <unsigned Warps>
  RESIDE_DEVICE float tree(unsigned row, unsigned first, unsigned weight_row) const {
    if constexpr (Warps == 1) {
      return *kept(row, first, weight_row);
    } else {
      return tree<Warps / 2>(row, first, weight_row) +
             tree<Warps / 2>(row, first + Warps / 2, weight_row);
    }
  }

  RESIDE_DEVICE Array<float, Shape.products> totals(unsigned row, unsigned output) const {
    Array<float, Shape.products> all;
    // Adding zero hides whether the padding turned a sum of -0 into +0.
    RESIDE_UNROLL
    for (unsigned i = 0; i < Shape.products; ++i)
      all[i] = input_.scaled(tree<kTileRows>(row, 0, i * kOutputs + output) + 0.0F, row);
    return all;
  }

  Pass& pass_;
  Weights& weights_;
  const ProductPlaces& places_;
  Input<Shape, Pass> input_;
  unsigned left_ = 0;  ///< Pieces.
};

}  // namespace reside::graph
