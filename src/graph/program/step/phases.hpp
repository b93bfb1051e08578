// The three kinds of phase. Every thread of a phase's nodes calls it, with its node's rank among
// them, and it calls `put(element, value)` once for each of its elements.
#pragma once

#include "rows.hpp"

namespace reside::graph::step {

template <Shape S, class F, class Put>
RESIDE_DEVICE void map(const Pass& pass, unsigned rank, F f, Put put) {
  const unsigned first = rank * S.job_rows;
  evaluate<S.job_rows>(pass, f, min(S.rows - first, S.job_rows), [=](unsigned item) {
    return first + item;
  }).finish(no_centre, [&](unsigned item, auto value) { put(first + item, value); });
}

/// Brings `count` rows from row `first` of `f` to shared memory, padded with zeros.
template <Shape S, unsigned MostRows, class F, class T>
RESIDE_DEVICE auto begin_rows(const Pass& pass, F f, unsigned first, unsigned count, T* to) {
  constexpr unsigned kPadding = S.pitch() - S.depth;
  if constexpr (kPadding != 0 && S.columns != 0) {
    for (const unsigned i : pass.node().range(count * kPadding))
      to[i / kPadding * S.pitch() + S.depth + i % kPadding] = 0;
  }
  return evaluate<MostRows * S.depth>(pass, f, count * S.depth,
                                      [=](unsigned item) { return first * S.depth + item; });
}

template <Shape S, class T>
RESIDE_DEVICE T& item_of(T* rows, unsigned item) {
  return rows[S.pitch() == S.depth ? item : item / S.depth * S.pitch() + item % S.depth];
}

template <Shape S, class Visit>
RESIDE_DEVICE void for_rows(const Pass& pass, unsigned count, Visit visit) {
  pass.node().sync();
  RESIDE_NO_UNROLL
  for (unsigned row = pass.node().warp().index(); row < count; row += RESIDE_WARPS) visit(row);
  pass.node().sync();
}

/// Normalises or reduces the rows of `in`, whose elements are T, and goes on with `out`.
template <Shape S, class T, class In, class Out, class Put>
RESIDE_DEVICE void rows(const Pass& pass, unsigned rank, In in, Out out, Put put) {
  constexpr unsigned kEach = reduces(S.op) ? 1 : S.depth;
  const Warp warp = pass.node().warp();
  T* const x = reinterpret_cast<T*>(pass.work);
  RESIDE_NO_UNROLL
  for (unsigned job = rank; job < S.jobs(); job += S.nodes) {
    const unsigned first = job * S.job_rows;
    const unsigned count = min(S.rows - first, S.job_rows);
    const auto element = [=](unsigned item) { return first * kEach + item; };
    const auto send = [&](unsigned item, auto value) { put(element(item), value); };
    auto after = evaluate<S.job_rows * kEach>(pass, out, count * kEach, element);
    begin_rows<S, S.job_rows>(pass, in, first, count, x)
        .finish(no_centre, [&](unsigned item, auto value) {
          item_of<S>(x, item) = from_word<T>(to_word(value));
        });
    after.request();
    if constexpr (reduces(S.op)) {
      auto* const results =
          reinterpret_cast<decltype(reduce_row<S>(warp, x))*>(x + S.job_rows * S.pitch());
      for_rows<S>(pass, count, [&](unsigned row) {
        const auto result = reduce_row<S>(warp, x + row * S.pitch());
        if (warp.lane() == 0) results[row] = result;
      });
      after.finish([&](unsigned item) { return results[item]; }, send);
    } else {
      for_rows<S>(pass, count, [&](unsigned row) { normalise_row<S>(warp, x + row * S.pitch()); });
      after.finish([&](unsigned item) { return item_of<S>(x, item); }, send);
    }
    pass.node().sync();
  }
}

/// y[row][column] is the sum of a[row] * b[column]: lane i has a chain of fma over elements i, i +
/// 32 and so on, and the warp sums the lanes. So the order depends on the depth alone.
template <Shape S, class W>
RESIDE_DEVICE void multiply_tiles(Warp warp, const float* a, const W* b, unsigned rows,
                                  unsigned columns, float* y) {
  constexpr unsigned kRows = S.tile_rows();
  constexpr unsigned kColumns = Shape::kTileColumns;
  constexpr unsigned kSums = kRows * kColumns;
  constexpr unsigned kSteps = S.pitch() / 32;
  constexpr unsigned kAtOnce = WholeWarp::kInVectors ? 1
                               : kSteps <= 8         ? kSteps
                               : kSteps % 8 == 0     ? 8
                                                     : 4;
  const unsigned row_tiles = S.job_rows <= kRows ? 1 : divide_up(rows, kRows);
  whole_warp(warp, [&](WholeWarp lanes) {
    RESIDE_NO_UNROLL
    for (unsigned tile = warp.index(); tile < row_tiles * divide_up(columns, kColumns);
         tile += RESIDE_WARPS) {
      const unsigned row = tile % row_tiles * kRows;
      const unsigned column = tile / row_tiles * kColumns;
      Array<Lanes<float>, kSums> sums;
      RESIDE_UNROLL
      for (unsigned i = 0; i < kSums; ++i) sums[i] = 0.0F;
      const auto add = [&](unsigned step) {
        RESIDE_UNROLL
        for (unsigned i = 0; i < kSums; ++i) {
          const Lanes<float> weight(
              lanes.load(b + (column * S.pitch() + 32 * step), i % kColumns * S.pitch()));
          sums[i] = fma(lanes.load(a + (row * S.pitch() + 32 * step), i / kColumns * S.pitch()),
                        weight, sums[i]);
        }
      };
      RESIDE_NO_UNROLL
      for (unsigned step = 0; step != kSteps / kAtOnce * kAtOnce; step += kAtOnce) {
        RESIDE_UNROLL
        for (unsigned i = 0; i < kAtOnce; ++i) add(step + i);
      }
      RESIDE_UNROLL
      for (unsigned step = kSteps / kAtOnce * kAtOnce; step != kSteps; ++step) add(step);
      const Lanes<unsigned> own = lanes.lane() / (32 / kSums);
      lanes.store(y + (row * S.chunk_columns() + column),
                  own / kColumns * S.chunk_columns() + own % kColumns, lanes.sum_spread(sums),
                  lanes.lane() % (32 / kSums) == 0U);
    }
  });
}

/// Multiplies the rows of `in`, or if they are normalised, `normed` of them, by the columns: a
/// formula, or this node's weights of type W from that word of its image.
template <Shape S, class W, class In, class Normed, class Columns, class Out, class Put>
RESIDE_DEVICE void product(const Pass& pass, unsigned rank, In in, Normed normed, Columns second,
                           Out out, Put put) {
  constexpr unsigned kChunk = S.chunk_columns();
  constexpr bool kWeights = S.source != Source::formula;
  Node& node = pass.node();
  float* const a = pass.work;
  float* const y = a + S.padded_rows() * S.pitch();
  float* const own_b = y + S.padded_rows() * kChunk;
  RESIDE_NO_UNROLL
  for (unsigned job = rank; job < S.jobs(); job += S.nodes) {
    const unsigned matrix = S.batch == 1 ? 0 : job / (S.row_blocks() * S.column_blocks());
    const unsigned within = job / S.column_blocks() % S.row_blocks() * S.job_rows;
    const unsigned first_row = matrix * S.rows + within;
    const unsigned first_column = job % S.column_blocks() * S.job_columns;
    const unsigned rows = S.rows % S.job_rows == 0 ? S.job_rows : min(S.rows - within, S.job_rows);
    const unsigned columns = S.columns % S.job_columns == 0
                                 ? S.job_columns
                                 : min(S.columns - first_column, S.job_columns);
    const auto width_from = [=](unsigned done) { return min(columns - done, kChunk); };
    const auto element = [=](unsigned done, unsigned item) {
      return (first_row + item / width_from(done)) * S.columns + first_column + done +
             item % width_from(done);
    };
    const auto results_from = [&](unsigned done) {
      return evaluate<S.job_rows * kChunk>(pass, out, rows * width_from(done),
                                           [=](unsigned item) { return element(done, item); });
    };
    const auto keep_in = [](float* to) {
      return [=](unsigned item, float value) { item_of<S>(to, item) = value; };
    };

    auto results = results_from(0);
    auto first = begin_rows<S, S.job_rows>(pass, in, first_row, rows, a);
    auto scaled =
        evaluate<S.job_rows * S.depth>(pass, normed, S.op == RowOp::none ? 0 : rows * S.depth,
                                       [=](unsigned item) { return first_row * S.depth + item; });
    const W* b = nullptr;
    if constexpr (kWeights) {
      b = reinterpret_cast<const W*>((S.source == Source::chip ? pass.kept : pass.image) + second);
    } else {
      begin_rows<S, S.job_columns>(pass, second, matrix * S.columns + first_column, columns, own_b)
          .finish(no_centre, keep_in(own_b));
      b = own_b;
    }
    first.finish(no_centre, keep_in(a));
    results.request();
    if constexpr (S.op != RowOp::none) {
      for_rows<S>(pass, rows,
                  [&](unsigned row) { normalise_row<S>(node.warp(), a + row * S.pitch()); });
      scaled.finish([&](unsigned item) { return item_of<S>(a, item); }, keep_in(a));
    }
    node.sync();

    const auto finish = [&](unsigned done, auto& chunk) {
      multiply_tiles<S>(node.warp(), a, b + done * S.pitch(), rows, width_from(done), y);
      node.sync();
      chunk.finish(
          [&](unsigned item) {
            return y[item / width_from(done) * kChunk + item % width_from(done)];
          },
          [&](unsigned item, auto value) { put(element(done, item), value); });
      node.sync();
    };
    finish(0, results);
    if constexpr (S.job_columns > kChunk) {
      RESIDE_NO_UNROLL
      for (unsigned done = kChunk; done < columns; done += kChunk) {
        auto chunk = results_from(done);
        finish(done, chunk);
      }
    }
  }
}

}  // namespace reside::graph::step
