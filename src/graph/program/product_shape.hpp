// A product's order of additions, and where its weights lie, for the host and the program.
//
// A row of weights is cut into 32 slices: slice s has inputs 4s to 4s + 3 of every 128, and each
// 128 are a step. A slice is one chain of fma, and the slices are added as a balanced tree of
// neighbours. That depends on the model alone.
//
// A node multiplies a block of up to 32 rows at a time, and its blocks lie in the order in which it
// reads them. With `products` above 1, a block has the same outputs' rows of each in turn.
#pragma once

#include "protocol.hpp"

namespace reside::graph {

constexpr unsigned kSlices = 32;
constexpr unsigned kStep = 4 * kSlices;
constexpr unsigned kMostBlockRows = 32;

/// int8 weights have a bf16 scale for this many steps of a slice.
constexpr unsigned kScaleSteps = 8;

/// When they don't, a node leaves the warps' loop for each batch of this many blocks.
constexpr unsigned kBatchBlocks = 16;

enum class Format { f32, f16, bf16, int8 };
enum class Norm { none, rms, layer };

struct ProductShape {
  unsigned inputs;
  unsigned outputs;
  unsigned products;  ///< 1, 2 or 4.
  Format format;
  Norm norm;
  float epsilon;

  /// When weights stream, a thread has one slice of one row in each tile, so this is also the
  /// warps.
  unsigned tile_rows;
  unsigned tiles;        ///< In a block.
  unsigned node_blocks;  ///< The last node that has any may have fewer.
  unsigned piece_steps;  ///< That stream as one piece. It is 0 if the weights don't stream.
  unsigned chunk_steps;  ///< Of the input, that are in shared memory at a time.

  constexpr unsigned steps() const { return divide_up(inputs, kStep); }
  constexpr unsigned block_rows() const { return tiles * tile_rows; }
  constexpr unsigned block_outputs() const { return block_rows() / products; }
  constexpr unsigned blocks() const { return divide_up(outputs, block_outputs()); }
  constexpr unsigned nodes() const { return divide_up(blocks(), node_blocks); }
  constexpr unsigned weight_bytes() const {
    return format == Format::f32 ? 4 : format == Format::int8 ? 1 : 2;
  }

  /// A piece is [scales,] steps. Each has a thread's share of some tiles, up to 16 bytes, after
  /// another's, and then the same for the next tiles.
  constexpr unsigned tiles_at_once() const {
    return tiles < 4 / weight_bytes() ? tiles : 4 / weight_bytes();
  }
  constexpr unsigned piece_bytes(unsigned count) const {
    const unsigned scales = format == Format::int8 ? 2 * divide_up(count, kScaleSteps) : 0;
    return block_rows() * kSlices * (4 * count * weight_bytes() + scales);
  }

  /// Without a stream, a block is slice after slice, with the 32 rows' weights side by side, and no
  /// step beyond the last input.
  constexpr unsigned slice_steps(unsigned slice) const {
    return (divide_up(inputs, 4) + kSlices - 1 - slice) / kSlices;
  }

  constexpr unsigned block_bytes() const {
    if (piece_steps != 0) return piece_bytes(steps());
    unsigned bytes = divide_up(inputs, 4) * 4 * weight_bytes();
    for (unsigned slice = 0; format == Format::int8 && slice < kSlices; ++slice)
      bytes += 2 * divide_up(slice_steps(slice), kScaleSteps);
    return block_rows() * bytes;
  }

  // Pass::work holds the input, and then these floats, for each row of the pass.
  constexpr unsigned input_floats() const { return chunk_steps * kStep; }
  constexpr unsigned norm_floats() const {
    return norm == Norm::none ? 0 : round_up(2 * steps() + 1, 4);
  }
  constexpr unsigned sum_floats() const {
    return block_rows() * (piece_steps != 0 ? tile_rows : kBatchBlocks);
  }
  constexpr unsigned work_bytes(unsigned rows) const {
    return 4 * rows * (input_floats() + norm_floats() + sum_floats());
  }
};

}  // namespace reside::graph
