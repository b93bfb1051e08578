// The symmetric matrix and the right-hand side that the solver takes.
#pragma once

#include <stdexcept>

#include "matrix_market.hpp"

namespace cg {

/// The input is well formed, but conjugate gradients finds no solution for it.
class Unsolved : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Compressed sparse rows, with both triangles and with ascending columns.
struct Matrix {
  std::size_t rows() const { return starts.size() - 1; }
  double at(std::uint32_t row, std::uint32_t column) const;

  /// The matrix times a vector of ones.
  std::vector<double> row_sums() const;

  /// ||b - Ax|| / ||b||, in extended precision.
  double residual(const std::vector<double>& b, const std::vector<double>& x) const;

  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  std::vector<double> values;
};

/// Throws reside::Error if the matrix is empty, rectangular, unsymmetric or not finite, and
/// Unsolved if its entries already show that it is not positive definite.
Matrix symmetric_matrix(Entries entries, const std::string& name);

/// The five-point Laplacian on a side x side grid.
Matrix poisson_matrix(std::uint64_t side);

/// Throws reside::Error unless the entries are one finite row or column of `size` values.
std::vector<double> dense_vector(const Entries& entries, std::size_t size, const std::string& name);

}  // namespace cg
