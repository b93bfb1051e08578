// Smoothed aggregation (P. Vanek, J. Mandel and M. Brezina), with the constant as its one
// candidate.
#include <algorithm>
#include <numeric>
#include <random>
#include <utility>

#include "sparse/preconditioner.hpp"

namespace reside::sparse {
namespace {

constexpr std::uint32_t kNone = ~0U;

template <class Visit>
void for_entries(const Matrix& matrix, std::size_t row, Visit visit) {
  for (std::uint32_t at = matrix.starts[row]; at < matrix.starts[row + 1]; ++at)
    visit(matrix.columns[at], matrix.values[at]);
}

/// Each row's aggregate, or kNone for a row with no neighbour. Returns their number.
std::uint32_t aggregate(const Matrix& matrix, std::vector<std::uint32_t>& of_row) {
  of_row.assign(matrix.rows(), kNone);
  const auto for_neighbours = [&](std::uint32_t row, auto visit) {
    for_entries(matrix, row, [&](std::uint32_t column, double value) {
      if (column != row && value != 0) visit(column);
    });
  };
  std::uint32_t count = 0;
  for (std::uint32_t row = 0; row < matrix.rows(); ++row) {
    bool has_any = false;
    bool is_free = of_row[row] == kNone;
    for_neighbours(row, [&](std::uint32_t other) {
      has_any = true;
      is_free &= of_row[other] == kNone;
    });
    if (!has_any || !is_free) continue;
    for_neighbours(row, [&](std::uint32_t other) { of_row[other] = count; });
    of_row[row] = count++;
  }
  // Any other row with neighbours has one in an aggregate.
  const std::vector<std::uint32_t> cores = of_row;
  for (std::uint32_t row = 0; row < matrix.rows(); ++row) {
    for_neighbours(row, [&](std::uint32_t other) {
      if (of_row[row] == kNone) of_row[row] = cores[other];
    });
  }
  return count;
}

/// Of the matrix with weighted rows. The power method comes from below, so it gets a margin.
double spectral_radius(const Matrix& matrix, const std::vector<double>& weights) {
  constexpr int kSteps = 15;
  constexpr double kMargin = 1.05;
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the set-up must repeat.
  std::vector<double> x(matrix.rows());
  for (double& value : x) value = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
  std::vector<double> y(x.size());
  double length = 1;
  for (int step = 0; step < kSteps && length != 0; ++step, x.swap(y)) {
    for (std::size_t row = 0; row < x.size(); ++row) {
      double sum = 0;
      for_entries(matrix, row,
                  [&](std::uint32_t column, double value) { sum += value * x[column]; });
      y[row] = weights[row] * sum / length;
    }
    length = std::sqrt(std::inner_product(y.begin(), y.end(), y.begin(), 0.0));
  }
  return std::max(kMargin * length, 1.0);
}

/// Row i adds up the terms that `visit(i, add)` gives to `add(column, value)`.
template <class Visit>
Matrix build_rows(std::size_t rows, std::size_t columns, Visit visit) {
  Matrix built;
  std::vector<double> sums(columns);
  std::vector<std::uint32_t> last_row(columns, kNone);
  for (std::uint32_t row = 0; row < rows; ++row) {
    visit(row, [&](std::uint32_t column, double value) {
      if (std::exchange(last_row[column], row) != row) built.columns.push_back(column);
      sums[column] += value;
    });
    if (built.columns.size() > kMaxEntries)
      throw Error("the multigrid's matrices have too many entries. Take another preconditioner");
    const auto own = std::span(built.columns).subspan(built.starts.back());
    std::ranges::sort(own);
    for (const std::uint32_t column : own) built.values.push_back(std::exchange(sums[column], 0));
    built.starts.push_back(built.columns.size());
  }
  return built;
}

Matrix multiplied(const Matrix& a, const Matrix& b, std::size_t columns) {
  return build_rows(a.rows(), columns, [&](std::uint32_t row, auto add) {
    for_entries(a, row, [&](std::uint32_t k, double left) {
      for_entries(b, k, [&](std::uint32_t column, double right) { add(column, left * right); });
    });
  });
}

Matrix transposed(const Matrix& matrix, std::size_t columns) {
  Matrix turned{std::vector<std::uint32_t>(columns + 1), matrix.columns, matrix.values};
  for (const std::uint32_t column : matrix.columns) ++turned.starts[column + 1];
  std::partial_sum(turned.starts.begin(), turned.starts.end(), turned.starts.begin());
  std::vector<std::uint32_t> next = turned.starts;
  for (std::uint32_t row = 0; row < matrix.rows(); ++row) {
    for_entries(matrix, row, [&](std::uint32_t column, double value) {
      turned.columns[next[column]] = row;
      turned.values[next[column]++] = value;
    });
  }
  return turned;
}

}  // namespace

std::vector<Coarsening> coarsen(const Matrix& matrix) {
  std::vector<Coarsening> levels;
  std::vector<double> candidate(matrix.rows(), 1);
  for (const Matrix* fine = &matrix; fine->rows() > kCoarsestRows; fine = &levels.back().coarse) {
    std::vector<std::uint32_t> of_row;
    const std::uint32_t count = aggregate(*fine, of_row);
    if (count == 0) break;
    std::vector<double> lengths(count);
    for (std::size_t row = 0; row < of_row.size(); ++row)
      if (of_row[row] != kNone) lengths[of_row[row]] += candidate[row] * candidate[row];
    for (double& length : lengths) length = std::sqrt(length);

    Coarsening level{jacobi_weights(*fine), {}, {}, {}};
    const double damping = 4.0 / 3 / spectral_radius(*fine, level.weights);
    for (double& weight : level.weights) weight *= damping;
    level.up = build_rows(fine->rows(), count, [&](std::uint32_t row, auto add) {
      const auto add_tentative = [&](std::uint32_t of, double factor) {
        if (of_row[of] != kNone) add(of_row[of], factor * candidate[of] / lengths[of_row[of]]);
      };
      add_tentative(row, 1);
      for_entries(*fine, row, [&](std::uint32_t column, double value) {
        add_tentative(column, -level.weights[row] * value);
      });
    });
    level.down = transposed(level.up, count);
    level.coarse = multiplied(level.down, multiplied(*fine, level.up, count), count);
    levels.push_back(std::move(level));
    candidate = std::move(lengths);
  }
  return levels;
}

}  // namespace reside::sparse
