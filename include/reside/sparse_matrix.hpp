// Sparse matrices as the solver takes them, and Matrix Market files. Bad input throws Error.
#pragma once

#include <cstdint>
#include <istream>
#include <limits>
#include <reside/error.hpp>
#include <span>
#include <vector>

namespace reside::sparse {

/// The input is well formed, but the method finds no solution for it.
class Unsolved : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr std::uint64_t kMaxRows = 100'000'000;
constexpr std::uint64_t kMaxEntries = 1'000'000'000;

struct Entry {
  std::uint32_t row;  ///< From 0.
  std::uint32_t column;
  double value;
};

/// In the file's order, with its symmetry written out. Repeated entries are to be added up.
struct Entries {
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  std::vector<Entry> items;
};

/// Reads a real, integer or pattern matrix or vector. `name` is for messages.
Entries read_matrix_market(std::istream& in, const std::string& name);
Entries read_matrix_market(const std::string& path);  ///< It may be compressed, if it ends in .gz.

/// `size` finite values, from such a file or from one of plain numbers.
std::vector<double> read_vector(const std::string& path, std::size_t size);

/// One column as an array, which reads back to the same bits.
std::string format_matrix_market(std::span<const double> column);

/// Compressed sparse rows, with both triangles and with ascending columns.
struct Matrix {
  std::size_t rows() const { return starts.size() - 1; }
  double at(std::uint32_t row, std::uint32_t column) const;

  /// The matrix times a vector of ones.
  std::vector<double> row_sums() const;

  /// ||b - Ax|| / ||b||.
  double residual(const std::vector<double>& b, const std::vector<double>& x) const;

  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> columns;
  std::vector<double> values;
};

/// Throws Error if the matrix is empty, rectangular, unsymmetric or not finite, and
/// Unsolved if its entries already show that it is not positive definite. `epsilon` is that of
/// the type in which the entries were computed.
Matrix symmetric_matrix(Entries entries, const std::string& name,
                        double epsilon = std::numeric_limits<double>::epsilon());

/// Whether `symmetric_matrix` would find it so. It sorts the entries, and adds up repeated ones.
bool is_symmetric(Entries& entries);

/// Throws Error if the matrix is empty, rectangular or not finite, and Unsolved for an empty row.
Matrix general_matrix(Entries entries, const std::string& name);

/// The five-point Laplacian on a side x side grid.
Matrix poisson_matrix(std::uint64_t side);

/// Throws Error unless the entries are one finite row or column of `size` values.
std::vector<double> dense_vector(const Entries& entries, std::size_t size, const std::string& name);

}  // namespace reside::sparse
