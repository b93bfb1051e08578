// The matrix and the vectors of a solve, on the host or on the device, wherever the caller's are.
#pragma once

#include <reside/sparse.hpp>

#include "sparse/program/elements.hpp"

namespace reside::sparse {

/// For each element of one of an Iteration's arrays, the row or the entry that it stands for, or
/// kPadding. If it is empty, they are in the matrix's order.
struct Table {
  std::vector<unsigned> indices;
  std::optional<Buffer<unsigned>> on_device{};  ///< Made when it is first needed.
};

/// Both kinds give the same bits. An `exponent` multiplies by that power of two.
class System {
 public:
  /// There are two estimates, so that a correction can be tried and dropped.
  enum Vector : unsigned { kB, kFirstX, kSecondX, kFirstMisfit, kSecondMisfit, kCount };

  virtual ~System() = default;

  virtual bool is_on_device() const = 0;

  /// From the device, this is a copy.
  virtual std::shared_ptr<const Matrix> matrix() const = 0;

  /// Each takes other values in the same pattern. The second works on the device alone. It returns
  /// false and changes nothing if the pattern differs, or if a check of the host's would fail.
  virtual void update(std::shared_ptr<const Matrix> matrix) = 0;
  virtual bool try_update(const Csr& /*arrays*/, bool /*for_cg*/) { return false; }

  virtual Extremes extremes() = 0;

  /// These fill an Iteration's arrays: with entries, with Jacobi's weights, or with a vector.
  virtual void gather_values(Table& entries, Buffer<double> to, int exponent) = 0;
  virtual void gather_weights(Table& rows, Buffer<double> to, int exponent) = 0;
  virtual void gather(Vector from, Table& rows, Buffer<double> to, int exponent) = 0;

  virtual void clear(Vector to) = 0;
  virtual void put(const Numbers& given, Vector to, bool float32) = 0;
  virtual std::vector<double> get(Vector from) = 0;
  virtual void get(Vector from, const RawBuffer& to) = 0;

  virtual void add(Vector x, const Buffer<double>& correction, Vector to, int exponent,
                   bool float32) = 0;

  /// b - Ax.
  virtual void misfit(Vector x, Vector to, int exponent) = 0;
  virtual Size size(Vector of) = 0;
};

std::unique_ptr<System> host_system(std::shared_ptr<const Matrix> matrix,
                                    std::shared_ptr<const Spread> spread);
std::unique_ptr<System> device_system(const Device& device, const Matrix& matrix);

inline MatrixView view_of(const Matrix& matrix) {
  return {matrix.starts.data(), matrix.columns.data(), matrix.values.data()};
}

/// Its diagonal is that of these rows.
Extremes extremes_of(const Matrix& matrix, unsigned first, unsigned rows);
inline Extremes extremes_of(const Matrix& matrix) { return extremes_of(matrix, 0, matrix.rows()); }

}  // namespace reside::sparse
