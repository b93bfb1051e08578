// A node's rows of the matrix, and a slice's product with a vector.
#pragma once

#include <reside/device/whole_warp.hpp>
#include <reside/program.hpp>

#include "protocol.hpp"

RESIDE_CONSTANT(unsigned, depth, 5);  // A lane's entries in one pass.
RESIDE_CONSTANT(bool, huge, false);   // Whether the matrix would only push the vectors out of L2.

namespace reside::sparse {

/// A line of a slice: an entry in each lane.
struct Line {
  Lanes<unsigned> columns;
  Lanes<double> values;
};

/// One pass of a slice's product, whose lines `line(k)` gives.
template <class LineOf>
Lanes<double> multiply_lines(WholeWarp lanes, LineOf line, const double* vector) {
  Lanes<double> sums[2];
  RESIDE_UNROLL
  for (unsigned k = 0; k < depth; ++k) {
    const Line own = line(k);
    const Lanes<double> factors = lanes.load(vector, own.columns);
    sums[k % 2] = k < 2 ? own.values * factors : fma(own.values, factors, sums[k % 2]);
  }
  return sums[0] + sums[1];
}

/// A pass's lines, loaded ahead.
struct Entries {
  Lanes<double> times(WholeWarp lanes, const double* vector) const {
    return multiply_lines(lanes, [&](unsigned k) { return lines[k]; }, vector);
  }

  Line lines[depth];
};

/// A GPU loads entries and checks outlets long before their use. Vectors have no room for that.
constexpr bool kEarly = !WholeWarp::kInVectors;

/// A node's rows. The host has checked the indices, so the inner loops don't.
struct Share {
  Line line(WholeWarp lanes, unsigned first_line, unsigned k) const {
    const auto load = [&](const auto* all) {
      const size_t first = size_t{first_line} * 32;
      return huge ? lanes.load_once(all + size_t{32} * k, first)
                  : lanes.load(all + size_t{32} * k, first);
    };
    return {load(columns.data()), load(values.data())};
  }

  Entries entries(WholeWarp lanes, unsigned first_line) const {
    Entries own;
    RESIDE_UNROLL
    for (unsigned k = 0; k < depth; ++k) own.lines[k] = line(lanes, first_line, k);
    return own;
  }

  Lanes<double> times(WholeWarp lanes, unsigned first_line, const double* vector) const {
    if (kEarly) return entries(lanes, first_line).times(lanes, vector);
    return multiply_lines(lanes, [&](unsigned k) { return line(lanes, first_line, k); }, vector);
  }

  unsigned rows;
  unsigned length;  ///< Of a vector: the rows, and then the other nodes' that they refer to.
  Span<const Slice> slices;
  Span<const Ghost> ghosts;
  Span<const unsigned> columns;
  Span<const double> values;
};

}  // namespace reside::sparse
