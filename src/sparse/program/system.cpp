// The steps around a solve, for a caller whose arrays are on the device. ../system.hpp states each.
#include <reside/program.hpp>

#include "elements.hpp"

namespace sparse = reside::sparse;
using reside::Array;
using reside::bit_cast;
using reside::Grid;
using reside::Span;

/// A caller's numbers of 32 or 64 bits, with any stride. Each is a row of words.
using Words = reside::MdSpan<const unsigned, 2>;

namespace {

/// A negative index comes out too large for any matrix.
uint64_t index_at(const Words& words, size_t i) {
  return words(i, 0) | (words.extent(1) == 2 ? uint64_t{words(i, 1)} << 32 : 0);
}

double value_at(const Words& words, size_t i) {
  return words.extent(1) == 2 ? bit_cast<double>(index_at(words, i)) : bit_cast<float>(words(i, 0));
}

/// An empty table leaves the elements in their order.
unsigned source(Span<const unsigned> table, unsigned i) { return table.empty() ? i : table[i]; }

template <class T>
unsigned count(Span<T> span) {
  return static_cast<unsigned>(span.size());
}

/// Fills a row of `a` from the caller's entries, and says whether they were finite and all its own.
bool take_row(sparse::MatrixView a, Span<double> values, unsigned row, const Words& starts,
              const Words& columns, const Words& given) {
  const uint64_t first = index_at(starts, row);
  const uint64_t end = index_at(starts, row + 1);
  if (first > end || end > given.extent(0) || (row == 0 && first != 0)) return false;
  for (unsigned at = a.starts[row]; at < a.starts[row + 1]; ++at) values[at] = NAN;
  for (uint64_t k = first; k < end; ++k) {
    const unsigned at = a.find(row, index_at(columns, k));
    const double value = value_at(given, k);
    if (at == sparse::kPadding || !isfinite(value)) return false;
    values[at] = isnan(values[at]) ? value : values[at] + value;
  }
  for (unsigned at = a.starts[row]; at < a.starts[row + 1]; ++at)
    if (!isfinite(values[at])) return false;
  return true;
}

bool suits_cg(sparse::MatrixView a, unsigned row, double epsilon) {
  const double diagonal = a.at(row, row);
  if (!(diagonal > 0)) return false;
  for (unsigned at = a.starts[row]; at < a.starts[row + 1]; ++at) {
    const unsigned column = a.columns[at];
    const double other = sqrt(fabs(a.at(column, column)));
    if (sparse::is_unsymmetric(a.values[at], a.at(column, row), sqrt(diagonal) * other, epsilon) ||
        sparse::has_negative_minor(a.values[at], sqrt(diagonal), other))
      return false;
  }
  return true;
}

}  // namespace

RESIDE_TASK(take_values)(Grid& grid, Span<const unsigned> starts, Span<const unsigned> columns,
                         Span<double> values, Words given_starts, Words given_columns, Words given,
                         bool for_cg, double epsilon) {
  const sparse::MatrixView a{starts.data(), columns.data(), values.data()};
  const unsigned rows = count(starts) - 1;
  unsigned flaws = index_at(given_starts, rows) == given.extent(0) ? 0 : 1;
  for (const unsigned row : grid.range(rows))
    flaws += take_row(a, values, row, given_starts, given_columns, given) ? 0 : 1;
  if (grid.max(flaws) != 0) return false;
  for (const unsigned row : grid.range(for_cg ? rows : 0))
    flaws += suits_cg(a, row, epsilon) ? 0 : 1;
  return grid.max(flaws) == 0;
}

RESIDE_TASK(extremes)(Grid& grid, Span<const unsigned> starts, Span<const unsigned> columns,
                      Span<const double> values) {
  const sparse::MatrixView a{starts.data(), columns.data(), values.data()};
  Array<double, 3> most{-INFINITY, 0, 0};
  for (const unsigned row : grid.range(count(starts) - 1)) {
    const double diagonal = fabs(a.at(row, row));
    most = {fmax(most[0], -diagonal), fmax(most[1], diagonal), 0};
  }
  for (const unsigned at : grid.range(count(values))) most[2] = fmax(most[2], fabs(values[at]));
  most = grid.max(most);
  if (!grid.leader()) return;
  for (unsigned k = 0; k < 3; ++k) grid.view().set(size_t{8} * k, fabs(most[k]));
}

RESIDE_TASK(gather)(Grid& grid, Span<const double> from, Span<const unsigned> table,
                    Span<double> to, int exponent) {
  const sparse::Scale scale(exponent);
  for (const unsigned i : grid.range(count(to)))
    to[i] = source(table, i) == sparse::kPadding ? 0 : scale(from[source(table, i)]);
}

RESIDE_TASK(weights)(Grid& grid, Span<const unsigned> starts, Span<const unsigned> columns,
                     Span<const double> values, Span<const unsigned> table, Span<double> to,
                     int exponent) {
  const sparse::MatrixView a{starts.data(), columns.data(), values.data()};
  const sparse::Scale scale(exponent);
  for (const unsigned i : grid.range(count(to)))
    to[i] = sparse::jacobi_weight(a, source(table, i), scale);
}

RESIDE_TASK(put)(Grid& grid, Words given, Span<double> to, bool float32) {
  for (const unsigned i : grid.range(count(to)))
    to[i] = given.empty() ? 0 : sparse::rounded(value_at(given, i), float32);
}

RESIDE_TASK(get)(Grid& grid, Span<const double> from, reside::MdSpan<unsigned, 2> to) {
  for (const unsigned i : grid.range(count(from))) {
    if (to.extent(1) == 1) {
      to(i, 0) = bit_cast<unsigned>(static_cast<float>(from[i]));
    } else {
      to(i, 0) = static_cast<unsigned>(bit_cast<uint64_t>(from[i]));
      to(i, 1) = static_cast<unsigned>(bit_cast<uint64_t>(from[i]) >> 32);
    }
  }
}

RESIDE_TASK(add)(Grid& grid, Span<const double> x, Span<const double> correction, Span<double> to,
                 int exponent, bool float32) {
  const sparse::Scale scale(exponent);
  for (const unsigned i : grid.range(count(to)))
    to[i] = sparse::rounded(x[i] + scale(correction[i]), float32);
}

RESIDE_TASK(misfit)(Grid& grid, Span<const unsigned> starts, Span<const unsigned> columns,
                    Span<const double> values, Span<const double> b, Span<const double> x,
                    Span<double> to, int lift) {
  const sparse::MatrixView a{starts.data(), columns.data(), values.data()};
  for (const unsigned row : grid.range(count(to)))
    to[row] = sparse::misfit(a, row, b[row], x.data(), lift);
}

/// Returns the norm, and leaves the exponent in the view.
RESIDE_TASK(size)(Grid& grid, Span<const double> v) {
  double largest = 0;
  for (const unsigned i : grid.range(count(v))) largest = fmax(largest, sparse::magnitude(v[i]));
  largest = grid.max(largest);
  const bool is_plain = largest != 0 && isfinite(largest);
  const int exponent = is_plain ? ilogb(largest) : 0;
  if (grid.leader()) grid.view().set(0, exponent);
  if (!is_plain) return largest;
  const sparse::Scale scale(-exponent);
  const Array<int64_t, 2> sums = grid.sum_over(count(v), [&](unsigned i) {
    const auto square = sparse::FixedSquares::of(scale(v[i]));
    return Array{square.whole, square.part};
  });
  return sparse::FixedSquares{sums[0], sums[1]}.root();
}
