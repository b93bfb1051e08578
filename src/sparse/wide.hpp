// The arithmetic in which the host judges a solution.
#pragma once

#include <algorithm>
#include <cmath>
#include <reside/sparse_matrix.hpp>

namespace reside::sparse {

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

/// b - Ax.
std::vector<Wide> misfit(const Matrix& matrix, const std::vector<double>& b,
                         const std::vector<double>& x);

}  // namespace reside::sparse
