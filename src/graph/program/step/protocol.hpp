// What a step's host side and its program agree on.
#pragma once

#include "../protocol.hpp"

namespace reside::graph::step {

/// The view is the mailbox. Each of its words has a value below the number of its round, so a
/// request is whole once all its words have that number, and so is a reply. The request begins with
/// a command, and the inputs follow. The board begins with a copy of the request.
enum Command : unsigned { kGo, kStop };

/// The state is kept three times, so that a call that fails leaves the one that it began with.
constexpr unsigned next_copy(unsigned present, unsigned spared) {
  return present == spared ? (present + 1) % 3 : 3 - present - spared;
}

struct Order {
  unsigned round;   ///< Of the first pass.
  unsigned copy;    ///< Of the state, that the first pass reads.
  unsigned passes;  ///< Exactly, or for the mailbox, at most.
  unsigned polls;   ///< Of the mailbox, before the task ends. With 0 it uses buffers instead.
  unsigned load;    ///< Whether to fill the kept memory first.
};

/// What is done to a row as a whole.
enum class RowOp {
  none,
  standardise,
  rms,
  softmax,
  masked_softmax,
  log_softmax,
  sum,
  max,
  min,
  argmax,
  argmin
};

constexpr bool reduces(RowOp op) { return op >= RowOp::sum; }

/// Where a product's second operand is.
enum class Source { formula, memory, chip };

/// A phase is cut into jobs, of some rows and some columns of one matrix in the batch. A node takes
/// every `nodes`-th job.
struct Shape {
  unsigned batch = 1;
  unsigned rows = 1;
  unsigned columns = 0;  ///< Only a product has any.
  unsigned depth = 0;    ///< A row's length. An element-wise phase has none.
  unsigned job_rows = 1;
  unsigned job_columns = 0;
  unsigned nodes = 1;
  RowOp op = RowOp::none;
  float epsilon = 0;
  Source source = Source::formula;

  constexpr unsigned row_blocks() const { return divide_up(rows, job_rows); }
  constexpr unsigned column_blocks() const {
    return columns == 0 ? 1 : divide_up(columns, job_columns);
  }
  constexpr unsigned jobs() const { return batch * row_blocks() * column_blocks(); }

  /// A warp multiplies a tile at a time.
  constexpr unsigned tile_rows() const {
    return columns == 0 || job_rows == 1 ? 1 : job_rows < 4 ? 2 : 4;
  }
  static constexpr unsigned kTileColumns = 4;

  /// Shared memory holds a job's rows, its columns unless they are weights, and a chunk of results.
  constexpr unsigned pitch() const { return round_up(depth, 32); }
  constexpr unsigned padded_rows() const { return round_up(job_rows, tile_rows()); }
  constexpr unsigned padded_columns() const { return round_up(job_columns, kTileColumns); }
  constexpr unsigned chunk_columns() const {
    return padded_columns() < 256 ? padded_columns() : 256;
  }
  constexpr unsigned long long work_floats() const {
    if (depth == 0) return 0;
    return 1ULL * (padded_rows() + (source == Source::formula ? padded_columns() : 0)) * pitch() +
           1ULL * padded_rows() * (columns == 0 ? 2 : chunk_columns());
  }
};

}  // namespace reside::graph::step
