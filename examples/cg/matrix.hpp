// The symmetric matrix and the right-hand side that the solver takes.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "matrix_market.hpp"

namespace cg {

/// The input is well formed, but conjugate gradients finds no solution for it.
class Unsolved : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// It has more digits than float64, and the range for the squares of float64's products.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::max_exponent >= 16384);

template <class T>
Wide norm(const std::vector<T>& values) {
  Wide sum = 0;
  for (const Wide value : values) sum += value * value;
  return std::sqrt(sum);
}

template <class T>
T largest_magnitude(const std::vector<T>& values) {
  T largest = 0;
  for (const T value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

/// Compressed sparse rows, with both triangles and with ascending columns.
struct Matrix {
  std::size_t rows() const { return starts.size() - 1; }
  double at(std::uint32_t row, std::uint32_t column) const;

  /// The matrix times a vector of ones.
  std::vector<double> row_sums() const;

  /// b - Ax.
  std::vector<Wide> misfit(const std::vector<double>& b, const std::vector<double>& x) const;

  /// ||b - Ax|| / ||b||.
  double residual(const std::vector<double>& b, const std::vector<double>& x) const;

  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  std::vector<double> values;
};

/// Throws reside::Error if the matrix is empty, rectangular, unsymmetric or not finite, and
/// Unsolved if its entries already show that it is not positive definite. `epsilon` is that of
/// the type in which the entries were computed.
Matrix symmetric_matrix(Entries entries, const std::string& name,
                        double epsilon = std::numeric_limits<double>::epsilon());

/// The five-point Laplacian on a side x side grid.
Matrix poisson_matrix(std::uint64_t side);

/// Throws reside::Error unless the entries are one finite row or column of `size` values.
std::vector<double> dense_vector(const Entries& entries, std::size_t size, const std::string& name);

}  // namespace cg
