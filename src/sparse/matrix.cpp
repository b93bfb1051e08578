#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sparse/system.hpp"
#include "support/text.hpp"

namespace reside::sparse {

using detail::refuse;
namespace {

std::uint64_t place(const Entry& entry) { return std::uint64_t{entry.row} << 32 | entry.column; }

void sort_and_add_up(std::vector<Entry>& items) {
  if (!std::ranges::is_sorted(items, {}, place)) std::ranges::stable_sort(items, {}, place);
  std::size_t kept = 0;
  for (const Entry& entry : items) {
    if (kept > 0 && place(items[kept - 1]) == place(entry)) {
      items[kept - 1].value += entry.value;
    } else {
      items[kept++] = entry;
    }
  }
  items.resize(kept);
}

/// Finds a value among sorted entries. Its table is never larger than they are, whatever the rows.
class Finder {
 public:
  explicit Finder(const Entries& sorted)
      : items_(sorted.items), starts_(std::min<std::size_t>(sorted.rows, items_.size()) + 1) {
    for (const Entry& entry : items_) ++starts_[bucket(entry.row) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  double operator()(std::uint32_t row, std::uint32_t column) const {
    const std::uint64_t wanted = place({row, column, 0});
    const auto end = items_.begin() + starts_[bucket(row) + 1];
    const auto found =
        std::ranges::lower_bound(items_.begin() + starts_[bucket(row)], end, wanted, {}, place);
    return found != end && place(*found) == wanted ? found->value : 0;
  }

 private:
  std::size_t bucket(std::size_t row) const { return std::min(row, starts_.size() - 2); }

  const std::vector<Entry>& items_;
  std::vector<std::uint32_t> starts_;
};

void require_finite(const std::vector<Entry>& items, const std::string& name) {
  for (const auto& [row, column, value] : items) {
    if (!std::isfinite(value))
      refuse("{}: the entry ({}, {}) is {}, and every value must be finite", name, row + 1,
             column + 1, value);
  }
}

auto first_unsymmetric(const std::vector<Entry>& sorted, const Finder& find, double epsilon) {
  const auto root = [&](std::uint32_t row) { return std::sqrt(std::abs(find(row, row))); };
  return std::ranges::find_if(sorted, [&](const Entry& entry) {
    const double opposite = find(entry.column, entry.row);
    return entry.value != opposite &&
           is_unsymmetric(entry.value, opposite, root(entry.row) * root(entry.column), epsilon);
  });
}

void sort_and_check(Entries& entries, const std::string& name) {
  if (entries.rows != entries.columns) {
    refuse("{}: the matrix is {}rectangular ({} x {}), and the solver needs a square one", name,
           entries.items.empty() ? "empty and " : "", entries.rows, entries.columns);
  }
  if (entries.items.empty()) refuse("{}: the matrix is empty, so there is nothing to solve", name);
  for (const auto& [row, column, value] : entries.items) {
    if (std::max(row, column) >= entries.rows)
      refuse("{}: the entry ({}, {}) is outside the matrix", name, row + 1ULL, column + 1ULL);
  }
  sort_and_add_up(entries.items);
  require_finite(entries.items, name);
}

Matrix compressed(const Entries& sorted, const std::string& name) {
  Matrix matrix;
  matrix.columns.reserve(sorted.items.size());
  matrix.values.reserve(sorted.items.size());
  for (auto entry = sorted.items.begin(); matrix.rows() < sorted.rows;) {
    for (; entry != sorted.items.end() && entry->row == matrix.rows(); ++entry) {
      matrix.columns.push_back(entry->column);
      matrix.values.push_back(entry->value);
    }
    if (matrix.columns.size() == matrix.starts.back())
      throw Unsolved(
          fmt::format("{}: the matrix is singular: its row {} is empty", name, matrix.rows() + 1));
    matrix.starts.push_back(matrix.columns.size());
  }
  return matrix;
}

/// Every 1 x 1 and 2 x 2 principal minor of a positive definite matrix is positive.
void require_positive_minors(const Entries& entries, const Finder& find, const std::string& name) {
  std::vector<double> roots;
  for (std::uint32_t row = 0; row < entries.rows; ++row) {
    const double diagonal = find(row, row);
    if (diagonal <= 0)
      throw Unsolved(fmt::format(
          "{0}: the matrix is not positive definite: its diagonal entry ({1}, {1}) is {2}", name,
          row + 1, diagonal));
    roots.push_back(std::sqrt(diagonal));
  }
  for (const auto& [row, column, value] : entries.items) {
    if (has_negative_minor(value, roots[row], roots[column])) {
      throw Unsolved(
          fmt::format("{0}: the matrix is not positive definite: the square of ({1}, {2}) exceeds "
                      "({1}, {1}) times ({2}, {2})",
                      name, row + 1, column + 1));
    }
  }
}

}  // namespace

double Matrix::at(std::uint32_t row, std::uint32_t column) const {
  return view_of(*this).at(row, column);
}

double Matrix::residual(const std::vector<double>& b, const std::vector<double>& x) const {
  // This type has the range for the squares of float64's products.
  long double left = 0;
  long double whole = 0;
  for (std::size_t row = 0; row < rows(); ++row) {
    const long double given = b.at(row);
    long double product = 0;
    for (std::uint32_t at = starts[row]; at < starts[row + 1]; ++at)
      product += static_cast<long double>(values[at]) * x.at(columns[at]);
    left += (given - product) * (given - product);
    whole += given * given;
  }
  return static_cast<double>(std::sqrt(left / whole));
}

std::vector<double> Matrix::row_sums() const {
  std::vector<double> sums(rows());
  for (std::size_t row = 0; row < sums.size(); ++row)
    sums[row] =
        std::accumulate(values.begin() + starts[row], values.begin() + starts[row + 1], 0.0);
  return sums;
}

Matrix symmetric_matrix(Entries entries, const std::string& name, double epsilon) {
  sort_and_check(entries, name);
  const Finder find(entries);
  if (const auto odd = first_unsymmetric(entries.items, find, epsilon);
      odd != entries.items.end()) {
    refuse(
        "{0}: the matrix is not symmetric: ({1}, {2}) is {3}, but ({2}, {1}) is {4}. Conjugate "
        "gradients can't solve it, so take BiCGStab or GMRES.",
        name, odd->row + 1, odd->column + 1, odd->value, find(odd->column, odd->row));
  }
  require_positive_minors(entries, find, name);
  return compressed(entries, name);
}

bool is_symmetric(Entries& entries) {
  if (entries.rows != entries.columns || entries.items.empty()) return false;
  sort_and_add_up(entries.items);
  return first_unsymmetric(entries.items, Finder(entries),
                           std::numeric_limits<double>::epsilon()) == entries.items.end();
}

Matrix general_matrix(Entries entries, const std::string& name) {
  sort_and_check(entries, name);
  return compressed(entries, name);
}

Matrix poisson_matrix(std::uint64_t side) {
  const auto largest = static_cast<std::uint64_t>(std::sqrt(kMaxRows));
  if (side < 1 || side > largest)
    refuse("the Poisson grid's side must be from 1 to {}, not {}", largest, side);
  constexpr std::uint64_t kBytesPerRow =
      260;  // The matrix and the vectors, with the CPU device's copies.
  const auto memory = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  if (side * side * kBytesPerRow > memory)
    refuse("a Poisson grid of side {} needs about {} bytes, and this machine has {}", side,
           side * side * kBytesPerRow, memory);

  Matrix matrix;
  matrix.columns.reserve(5 * side * side);
  matrix.values.reserve(5 * side * side);
  const auto add = [&](bool inside, std::uint64_t column, double value) {
    if (!inside) return;
    matrix.columns.push_back(column);
    matrix.values.push_back(value);
  };
  for (std::uint64_t row = 0; row < side * side; ++row) {
    add(row >= side, row - side, -1);
    add(row % side > 0, row - 1, -1);
    add(true, row, 4);
    add(row % side < side - 1, row + 1, -1);
    add(row < side * (side - 1), row + side, -1);
    matrix.starts.push_back(matrix.columns.size());
  }
  return matrix;
}

std::vector<double> dense_vector(const Entries& entries, std::size_t size,
                                 const std::string& name) {
  if (std::min(entries.rows, entries.columns) != 1 ||
      std::max(entries.rows, entries.columns) != size) {
    refuse("{}: the right-hand side is {} x {}, and this matrix needs {} x 1", name, entries.rows,
           entries.columns, size);
  }
  require_finite(entries.items, name);
  std::vector<double> values(size);
  for (const Entry& entry : entries.items) values[entry.row + entry.column] += entry.value;
  return values;
}

}  // namespace reside::sparse
