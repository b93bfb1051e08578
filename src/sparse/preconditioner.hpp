// The host's set-up of each preconditioner. All of it is in a fixed order.
#pragma once

#include <optional>
#include <reside/sparse_matrix.hpp>

namespace reside::sparse {

std::vector<double> jacobi_weights(const Matrix& matrix);

/// The inverses of the diagonal blocks of `size` rows. A singular block gets Jacobi's weights.
Matrix block_inverse(const Matrix& matrix, unsigned size);

/// A level of smoothed aggregation, above the next.
struct Coarsening {
  std::vector<double> weights;  ///< Of its smoother.
  Matrix down;
  Matrix up;
  Matrix coarse;
};

/// From the finest on, down to a level that is small or has no connections.
std::vector<Coarsening> coarsen(const Matrix& matrix);

/// The most rows of a level that is inverted whole.
constexpr unsigned kCoarsestRows = 96;

}  // namespace reside::sparse
