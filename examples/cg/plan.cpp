#include "plan.hpp"

#include <algorithm>
#include <bit>

#include "../common/small.hpp"

namespace cg {
namespace {

constexpr unsigned kLanes = 32;
constexpr unsigned kWidestShift = 5;

/// Each slice is as narrow as its rows allow.
std::vector<Slice> cut(const Matrix& matrix, unsigned depth) {
  const auto size = static_cast<unsigned>(matrix.rows());
  std::vector<Slice> slices;
  unsigned line = 0;
  for (unsigned first = 0; first < size;) {
    for (unsigned shift = 0;; ++shift) {
      const unsigned count = std::min(kLanes >> shift, size - first);
      unsigned longest = 1;
      unsigned heads = 0;
      for (unsigned i = 0; i < count; ++i) {
        longest = std::max(longest, matrix.starts[first + i + 1] - matrix.starts[first + i]);
        heads |= 1U << (i << shift);
      }
      const unsigned passes = examples::divide_up(longest, depth << shift);
      if (passes > 1 && shift < kWidestShift) continue;
      slices.push_back({first, line, shift, passes, heads, 0});
      first += count;
      line += passes * depth;
      break;
    }
  }
  slices.push_back({size, line, 0, 0, 0, 0});
  return slices;
}

/// The columns of rows from `first` to `end` that lie outside them, in order.
std::vector<unsigned> ghost_rows(const Matrix& matrix, unsigned first, unsigned end) {
  std::vector<unsigned> rows;
  for (unsigned at = matrix.starts[first]; at < matrix.starts[end]; ++at) {
    if (matrix.columns[at] < first || matrix.columns[at] >= end) rows.push_back(matrix.columns[at]);
  }
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  return rows;
}

}  // namespace

Slicing::Slicing(const Matrix& matrix) : depth(5), slices(cut(matrix, depth)) {
  // A slice's sums cost about as much as this many lines.
  constexpr std::size_t kLinesPerSlice = 8;
  const auto cost = [](const std::vector<Slice>& all) {
    return all.back().first_line + kLinesPerSlice * all.size();
  };
  std::vector<Slice> deeper = cut(matrix, 2 * depth);
  if (cost(deeper) >= cost(slices)) return;
  depth *= 2;
  slices = std::move(deeper);
}

Plan::Plan(const Matrix& matrix, const Slicing& slicing, unsigned nodes)
    : slices(slicing.slices),
      columns(std::size_t{slices.back().first_line} * kLanes),
      values(columns.size()) {
  for (std::size_t node = 0; node <= nodes; ++node) {
    const auto slice = std::ranges::lower_bound(slices, slices.back().first_line * node / nodes, {},
                                                &Slice::first_line);
    parts.push_back(
        {static_cast<unsigned>(slice - slices.begin()), slice->first_line, slice->first_row, 0});
  }
  slices.pop_back();

  std::vector<unsigned> local(matrix.rows());
  std::vector<bool> wanted(matrix.rows());
  for (unsigned node = 0; node < nodes; ++node) {
    const Part from = parts[node];
    Part& to = parts[node + 1];
    unsigned count = 0;
    const auto number = [&](unsigned row) {
      local[row] = count++;
      rows.push_back(row);
    };
    for (unsigned row = from.row; row < to.row; ++row) number(row);
    most_rows = std::max(most_rows, count);
    most_slices = std::max(most_slices, to.slice - from.slice);
    for (const unsigned row : ghost_rows(matrix, from.row, to.row)) {
      number(row);
      wanted[row] = true;
      const auto owner = std::ranges::upper_bound(parts, row, {}, &Part::row) - 1;
      ghosts.push_back({static_cast<unsigned>(owner - parts.begin()), row - owner->row});
    }
    to.ghost = ghosts.size();

    // Padding is a zero on the diagonal of the slice's first row.
    for (const Slice& slice : std::span(slices).subspan(from.slice, to.slice - from.slice)) {
      const std::size_t base = std::size_t{slice.first_line} * kLanes;
      std::fill_n(&columns[base], slice.passes * slicing.depth * kLanes, local[slice.first_row]);
      const unsigned width = 1U << slice.shift;
      for (int i = 0; i < std::popcount(slice.heads); ++i) {
        const unsigned start = matrix.starts[slice.first_row + i];
        for (unsigned k = 0; start + k < matrix.starts[slice.first_row + i + 1]; ++k) {
          const std::size_t at = base + (k / width * kLanes + i * width + k % width);
          columns[at] = local[matrix.columns[start + k]];
          values[at] = matrix.values[start + k];
        }
      }
    }
  }

  for (unsigned node = 0; node < nodes; ++node) {
    const Part from = parts[node];
    for (Slice& slice : std::span(slices).subspan(from.slice, parts[node + 1].slice - from.slice)) {
      for (int i = 0; i < std::popcount(slice.heads); ++i)
        slice.wanted |= wanted[slice.first_row + i] ? 1U << (i << slice.shift) : 0;
      slice.first_row -= from.row;
      slice.first_line -= from.line;
    }
  }
}

}  // namespace cg
