#include "sparse/preconditioner.hpp"

#include <algorithm>
#include <cmath>

#include "sparse/system.hpp"

namespace reside::sparse {
namespace {

using Dense = std::vector<std::vector<double>>;

/// Gauss-Jordan elimination with row pivoting turns [A I] into [I inverse]. False if A is singular.
bool eliminate(Dense& rows) {
  constexpr double kLostDigits = 1e-13;
  const std::size_t size = rows.size();
  // With rows of one size, a pivot can be judged by itself.
  for (std::vector<double>& row : rows) {
    const double largest = std::abs(std::ranges::max(std::span(row).first(size), {},
                                                     [](double value) { return std::abs(value); }));
    for (double& value : row) value /= largest;
  }
  for (std::size_t k = 0; k < size; ++k) {
    std::swap(rows[k],
              *std::ranges::max_element(std::span(rows).subspan(k), {},
                                        [&](const auto& row) { return std::abs(row[k]); }));
    const double pivot = rows[k][k];
    if (!(std::abs(pivot) > kLostDigits)) return false;
    for (double& value : rows[k]) value /= pivot;
    for (std::size_t i = 0; i < size; ++i) {
      const double factor = i == k ? 0 : rows[i][k];
      for (std::size_t j = 0; factor != 0 && j < 2 * size; ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  return std::ranges::all_of(rows, [](const auto& row) {
    return std::ranges::all_of(row, [](double value) { return std::isfinite(value); });
  });
}

}  // namespace

std::vector<double> jacobi_weights(const Matrix& matrix) {
  std::vector<double> weights(matrix.rows());
  const Scale unscaled(0);
  for (std::uint32_t row = 0; row < weights.size(); ++row)
    weights[row] = jacobi_weight(view_of(matrix), row, unscaled);
  return weights;
}

Matrix block_inverse(const Matrix& matrix, unsigned size) {
  const std::vector<double> weights = jacobi_weights(matrix);
  Matrix inverse;
  for (std::uint32_t first = 0; first < matrix.rows(); first += size) {
    const auto count =
        static_cast<std::uint32_t>(std::min<std::size_t>(size, matrix.rows() - first));
    Dense rows(count, std::vector<double>(std::size_t{2} * count));
    for (std::uint32_t i = 0; i < count; ++i) {
      for (std::uint32_t j = 0; j < count; ++j) rows[i][j] = matrix.at(first + i, first + j);
      rows[i][count + i] = 1;
    }
    const bool is_regular = eliminate(rows);
    for (std::uint32_t i = 0; i < count; ++i) {
      for (std::uint32_t j = 0; j < count; ++j) {
        const double value = is_regular ? rows[i][count + j] : i == j ? weights[first + i] : 0;
        if (value == 0) continue;
        inverse.columns.push_back(first + j);
        inverse.values.push_back(value);
      }
      inverse.starts.push_back(inverse.columns.size());
    }
  }
  return inverse;
}

}  // namespace reside::sparse
