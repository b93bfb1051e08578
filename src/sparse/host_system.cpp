#include <algorithm>
#include <numeric>

#include "sparse/spread.hpp"
#include "sparse/system.hpp"

namespace reside::sparse {
namespace {

/// With a Spread, its matrix and its vectors are in the rank's numbering, and ghosts are up to
/// date.
class HostSystem : public System {
 public:
  HostSystem(std::shared_ptr<const Matrix> matrix, std::shared_ptr<const Spread> spread)
      : spread_(std::move(spread)),
        first_(spread_ ? spread_->first() : 0),
        rows_(spread_ ? spread_->own().count : matrix->rows()) {
    HostSystem::update(std::move(matrix));
  }

  bool is_on_device() const override { return false; }
  std::shared_ptr<const Matrix> matrix() const override { return matrix_; }

  void update(std::shared_ptr<const Matrix> matrix) override {
    matrix_ =
        spread_ ? std::make_shared<const Matrix>(spread_->spread(*matrix)) : std::move(matrix);
  }

  Extremes extremes() override {
    return of_all(extremes_of(*matrix_, first_, rows_), [](Extremes a, Extremes b) {
      return Extremes{std::min(a.least_diagonal, b.least_diagonal),
                      std::max(a.greatest_diagonal, b.greatest_diagonal),
                      std::max(a.greatest, b.greatest)};
    });
  }

  void gather_values(Table& entries, Buffer<double> to, int exponent) override {
    fill(to, entries,
         [&, scale = Scale(exponent)](unsigned at) { return scale(matrix_->values[at]); });
  }

  void gather_weights(Table& rows, Buffer<double> to, int exponent) override {
    const Scale scale(exponent);
    std::vector<double> weights;
    assign(weights, [&](unsigned row) { return jacobi_weight(view_of(*matrix_), row, scale); });
    fill(to, rows, [&](unsigned row) { return weights[row]; });
  }

  void gather(Vector from, Table& rows, Buffer<double> to, int exponent) override {
    fill(to, rows,
         [&, scale = Scale(exponent)](unsigned row) { return scale(vectors_[from][row]); });
  }

  void put(const Numbers& given, Vector to, bool float32) override {
    vectors_[to] = spread_ ? spread_->spread(given.values()) : given.values();
    for (double& value : vectors_[to]) value = rounded(value, float32);
  }

  void clear(Vector to) override { vectors_[to].assign(matrix_->rows(), 0); }

  std::vector<double> get(Vector from) override {
    return spread_ ? spread_->collect(vectors_[from]) : std::move(vectors_[from]);
  }
  void get(Vector /*from*/, const RawBuffer& /*to*/) override {
    throw std::logic_error("a system on the host has no buffers");
  }

  void add(Vector x, const Buffer<double>& correction, Vector to, int exponent,
           bool float32) override {
    const Scale scale(exponent);
    const std::vector<double> more = correction.download();
    assign(vectors_[to], [&](unsigned row) {
      return rounded(vectors_[x][row] + scale(more[row - first_]), float32);
    });
  }

  void misfit(Vector x, Vector to, int exponent) override {
    assign(vectors_[to], [&, a = view_of(*matrix_)](unsigned row) {
      return sparse::misfit(a, row, vectors_[kB][row], vectors_[x].data(), exponent);
    });
  }

  Size size(Vector of) override {
    const std::span<const double> own = std::span(vectors_[of]).subspan(first_, rows_);
    double largest = 0;
    for (const double value : own) largest = std::max(largest, magnitude(value));
    largest = of_all(largest, [](double a, double b) { return std::max(a, b); });
    if (largest == 0 || !std::isfinite(largest)) return {largest, 0};
    const Scale scale(-std::ilogb(largest));
    const auto add = [](FixedSquares a, FixedSquares b) {
      return FixedSquares{a.whole + b.whole, a.part + b.part};
    };
    FixedSquares sum;
    for (const double value : own) sum = add(sum, FixedSquares::of(scale(value)));
    return {of_all(sum, add).root(), std::ilogb(largest)};
  }

 private:
  template <class T, class Combine>
  T of_all(T own, Combine combine) const {
    if (!spread_) return own;
    const std::vector<T> all = spread_->ranks().gather(own);
    return std::accumulate(all.begin() + 1, all.end(), all[0], combine);
  }

  template <class OfRow>
  void assign(std::vector<double>& vector, OfRow of_row) const {
    vector.resize(matrix_->rows());
    for (unsigned row = first_; row < first_ + rows_; ++row) vector[row] = of_row(row);
    if (spread_) spread_->fill_ghosts(vector);
  }

  template <class Element>
  static void fill(Buffer<double>& to, const Table& table, Element element) {
    std::vector<double> all(to.size());
    for (unsigned i = 0; i < all.size(); ++i) {
      const unsigned index = table.indices.empty() ? i : table.indices[i];
      all[i] = index == kPadding ? 0 : element(index);
    }
    to.upload(all);
  }

  std::shared_ptr<const Spread> spread_;
  unsigned first_;
  unsigned rows_;
  std::shared_ptr<const Matrix> matrix_;
  std::array<std::vector<double>, kCount> vectors_;
};

}  // namespace

Extremes extremes_of(const Matrix& matrix, unsigned first, unsigned rows) {
  Extremes found{INFINITY, 0, 0};
  for (unsigned row = first; row < first + rows; ++row) {
    const double diagonal = std::abs(matrix.at(row, row));
    found.least_diagonal = std::min(found.least_diagonal, diagonal);
    found.greatest_diagonal = std::max(found.greatest_diagonal, diagonal);
  }
  for (const double value : matrix.values)
    found.greatest = std::max(found.greatest, std::abs(value));
  return found;
}

std::unique_ptr<System> host_system(std::shared_ptr<const Matrix> matrix,
                                    std::shared_ptr<const Spread> spread) {
  return std::make_unique<HostSystem>(std::move(matrix), std::move(spread));
}

}  // namespace reside::sparse
