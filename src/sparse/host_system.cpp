#include <algorithm>

#include "sparse/system.hpp"

namespace reside::sparse {
namespace {

class HostSystem : public System {
 public:
  explicit HostSystem(std::shared_ptr<const Matrix> matrix) : matrix_(std::move(matrix)) {}

  bool is_on_device() const override { return false; }
  std::shared_ptr<const Matrix> matrix() const override { return matrix_; }
  void update(std::shared_ptr<const Matrix> matrix) override { matrix_ = std::move(matrix); }
  Extremes extremes() override { return extremes_of(*matrix_); }

  void gather_values(Table& entries, Buffer<double> to, int exponent) override {
    fill(to, entries,
         [&, scale = Scale(exponent)](unsigned at) { return scale(matrix_->values[at]); });
  }

  void gather_weights(Table& rows, Buffer<double> to, int exponent) override {
    fill(to, rows, [a = view_of(*matrix_), scale = Scale(exponent)](unsigned row) {
      return jacobi_weight(a, row, scale);
    });
  }

  void gather(Vector from, Table& rows, Buffer<double> to, int exponent) override {
    fill(to, rows,
         [&, scale = Scale(exponent)](unsigned row) { return scale(vectors_[from][row]); });
  }

  void put(const Numbers& given, Vector to, bool float32) override {
    vectors_[to] = given.values();
    vectors_[to].resize(matrix_->rows());
    for (double& value : vectors_[to]) value = rounded(value, float32);
  }

  std::vector<double> get(Vector from) override { return std::move(vectors_[from]); }
  void get(Vector /*from*/, const RawBuffer& /*to*/) override {
    throw std::logic_error("a system on the host has no buffers");
  }

  void add(Vector x, const Buffer<double>& correction, Vector to, int exponent,
           bool float32) override {
    const Scale scale(exponent);
    std::vector<double>& sum = vectors_[to] = correction.download();
    for (std::size_t i = 0; i < sum.size(); ++i)
      sum[i] = rounded(vectors_[x][i] + scale(sum[i]), float32);
  }

  void misfit(Vector x, Vector to, int exponent) override {
    const MatrixView a = view_of(*matrix_);
    vectors_[to].resize(matrix_->rows());
    for (unsigned row = 0; row < matrix_->rows(); ++row)
      vectors_[to][row] = sparse::misfit(a, row, vectors_[kB][row], vectors_[x].data(), exponent);
  }

  Size size(Vector of) override {
    double largest = 0;
    for (const double value : vectors_[of]) largest = std::max(largest, magnitude(value));
    if (largest == 0 || !std::isfinite(largest)) return {largest, 0};
    const Scale scale(-std::ilogb(largest));
    FixedSquares sum;
    for (const double value : vectors_[of]) {
      const FixedSquares square = FixedSquares::of(scale(value));
      sum = {sum.whole + square.whole, sum.part + square.part};
    }
    return {sum.root(), std::ilogb(largest)};
  }

 private:
  template <class Element>
  static void fill(Buffer<double>& to, const Table& table, Element element) {
    std::vector<double> all(to.size());
    for (unsigned i = 0; i < all.size(); ++i) {
      const unsigned index = table.indices.empty() ? i : table.indices[i];
      all[i] = index == kPadding ? 0 : element(index);
    }
    to.upload(all);
  }

  std::shared_ptr<const Matrix> matrix_;
  std::array<std::vector<double>, kCount> vectors_;
};

}  // namespace

Extremes extremes_of(const Matrix& matrix) {
  Extremes found{INFINITY, 0, 0};
  for (unsigned row = 0; row < matrix.rows(); ++row) {
    const double diagonal = std::abs(matrix.at(row, row));
    found.least_diagonal = std::min(found.least_diagonal, diagonal);
    found.greatest_diagonal = std::max(found.greatest_diagonal, diagonal);
  }
  for (const double value : matrix.values)
    found.greatest = std::max(found.greatest, std::abs(value));
  return found;
}

std::unique_ptr<System> host_system(std::shared_ptr<const Matrix> matrix) {
  return std::make_unique<HostSystem>(std::move(matrix));
}

}  // namespace reside::sparse
