// The arithmetic around a solve, element by element. The host and the device both run these very
// functions, so x has the same bits wherever the caller's arrays are.
#pragma once

#if __has_include(<math.h>)  // A program has these names already.
#include <math.h>  // NOLINT(modernize-deprecated-headers): the names must be global on both sides.
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)
#endif

#include <reside/detail/abi/base.hpp>

namespace reside::sparse {

/// In a table of indices, for an element that is to be 0.
constexpr unsigned kPadding = ~0U;

/// Multiplies by a power of two, which changes no digit. One double can't hold every such power.
class Scale {
 public:
  RESIDE_ANYWHERE explicit Scale(int exponent) {
    constexpr int kMost = 2 * 1023;
    exponent = exponent > kMost ? kMost : exponent < -kMost ? -kMost : exponent;
    first_ = ldexp(1.0, exponent / 2);
    second_ = ldexp(1.0, exponent - exponent / 2);
  }

  RESIDE_ANYWHERE double operator()(double value) const { return value * first_ * second_; }

 private:
  double first_;
  double second_;
};

/// A Matrix's arrays.
struct MatrixView {
  /// Where the entry is, or else kPadding.
  RESIDE_ANYWHERE unsigned find(unsigned row, uint64_t column) const {
    unsigned low = starts[row];
    for (unsigned high = starts[row + 1]; low < high;) {
      const unsigned middle = low + (high - low) / 2;
      if (columns[middle] < column) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < starts[row + 1] && columns[low] == column ? low : kPadding;
  }

  RESIDE_ANYWHERE double at(unsigned row, unsigned column) const {
    const unsigned found = find(row, column);
    return found == kPadding ? 0 : values[found];
  }

  const unsigned* starts;
  const unsigned* columns;
  const double* values;
};

/// The inverse of the scaled diagonal. For a zero there, it takes the row's largest entry.
RESIDE_ANYWHERE double jacobi_weight(MatrixView a, unsigned row, Scale scale) {
  double size = a.at(row, row);
  if (size == 0) {
    for (unsigned at = a.starts[row]; at < a.starts[row + 1]; ++at)
      size = fmax(size, fabs(a.values[at]));
  }
  const double weight = 1 / scale(size);
  return isfinite(weight) ? weight : 1;
}

/// Rounding in an entry goes with the size of its row and column, whose diagonal entries have these
/// `roots`. An inverse or a long sum loses many digits, so the triangles need only agree in half of
/// them. The residual is taken with the entries as they are.
RESIDE_ANYWHERE bool is_unsymmetric(double value, double opposite, double roots, double epsilon) {
  return fabs(value - opposite) > sqrt(epsilon) * fmax(roots, fabs(value));
}

/// Every 2 x 2 principal minor of a positive definite matrix is positive.
RESIDE_ANYWHERE bool has_negative_minor(double value, double row_root, double column_root) {
  constexpr double kMargin = 1 + 1e-12;
  return fabs(value) / row_root > kMargin * column_root;
}

RESIDE_ANYWHERE double rounded(double x, bool float32) {
  return float32 ? static_cast<float>(x) : x;
}

/// A sum with twice the digits of a double.
struct LongSum {
  RESIDE_ANYWHERE void add_product(double a, double b) {
    const double product = a * b;
    const double sum = high + product;
    const double taken = sum - high;
    low += ((high - (sum - taken)) + (product - taken)) + fma(a, b, -product);
    high = sum;
  }

  double high;
  double low = 0;
};

/// `misfit` for a row whose terms would overflow, or lose digits near 0.
RESIDE_ANYWHERE double rescaled_misfit(MatrixView a, unsigned row, double b, const double* x,
                                       int lift) {
  constexpr int kBelowAll = -4096;
  const auto exponent = [](double value) { return value == 0 ? kBelowAll : ilogb(value); };
  int largest = exponent(b);
  for (unsigned at = a.starts[row]; at < a.starts[row + 1]; ++at) {
    if (!isfinite(x[a.columns[at]])) return INFINITY;
    const int own = exponent(a.values[at]) + exponent(x[a.columns[at]]);
    largest = own > largest ? own : largest;
  }
  LongSum sum{ldexp(b, -largest)};
  for (unsigned at = a.starts[row]; at < a.starts[row + 1]; ++at) {
    const int own = exponent(a.values[at]);
    sum.add_product(-ldexp(a.values[at], -own), ldexp(x[a.columns[at]], own - largest));
  }
  return ldexp(sum.high + sum.low, largest + lift);
}

/// A row of (b - Ax) 2^lift, rounded from twice the digits of a double.
RESIDE_ANYWHERE double misfit(MatrixView a, unsigned row, double b, const double* x, int lift) {
  LongSum sum{b};
  double size = fabs(b);
  for (unsigned at = a.starts[row]; at < a.starts[row + 1]; ++at) {
    sum.add_product(-a.values[at], x[a.columns[at]]);
    size += fabs(a.values[at] * x[a.columns[at]]);
  }
  const bool is_in_range = size > 0x1p-900 && size < 0x1p1000;
  return is_in_range ? ldexp(sum.high + sum.low, lift) : rescaled_misfit(a, row, b, x, lift);
}

/// A vector's length is `norm` times 2 to the `exponent`, which is that of its largest element. The
/// norm is infinite if an element is not finite.
struct Size {
  double norm;
  int exponent;
};

RESIDE_ANYWHERE double magnitude(double value) { return isfinite(value) ? fabs(value) : INFINITY; }

/// Squares of numbers below 2, as integers, whose sum is the same in any order. 2^27 of them fit.
struct FixedSquares {
  RESIDE_ANYWHERE static FixedSquares of(double value) {
    const double square = value * value * 0x1p34;
    const auto whole = static_cast<int64_t>(square);
    return {whole, static_cast<int64_t>((square - static_cast<double>(whole)) * 0x1p36)};
  }

  RESIDE_ANYWHERE double root() const {
    return sqrt(static_cast<double>(whole) + static_cast<double>(part) * 0x1p-36) * 0x1p-17;
  }

  int64_t whole = 0;
  int64_t part = 0;
};

/// Of the magnitudes of a matrix's entries.
struct Extremes {
  double least_diagonal;
  double greatest_diagonal;
  double greatest;
};

}  // namespace reside::sparse
