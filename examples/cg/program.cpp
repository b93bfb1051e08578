// Conjugate gradients with a Jacobi preconditioner, as one grid task.
//
// A thread owns the rows that grid.range gives it. Every dot product is a sum_over, so the
// solution has the same bits on any device and any number of nodes.
#include <reside/program.hpp>

#include "protocol.hpp"

using reside::Array;
using reside::Span;

namespace {

/// Compressed sparse rows. The host has checked the indices, so the inner loop doesn't.
struct Matrix {
  double row_times(uint32_t row, const double* vector) const {
    // Loads go out in batches, since each takes a trip to L2.
    constexpr uint32_t kBatch = 6;
    const uint32_t end = starts[row + 1];
    double sum = 0;
    for (uint32_t first = starts[row]; first < end; first += kBatch) {
      double entries[kBatch];
      double factors[kBatch];
      for (uint32_t k = 0; k < kBatch; ++k) {
        const uint32_t at = min(first + k, end - 1);
        entries[k] = values[at];
        factors[k] = vector[columns[at]];
      }
      for (uint32_t k = 0; k < kBatch; ++k)
        sum = first + k < end ? sum + entries[k] * factors[k] : sum;
    }
    return sum;
  }

  const uint32_t* starts;
  const uint32_t* columns;
  const double* values;
};

}  // namespace

RESIDE_TASK(solve)(reside::Grid& grid, Span<const uint32_t> starts, Span<const uint32_t> columns,
                   Span<const double> values, Span<const double> inverse_diagonal,
                   Span<const double> b, Span<double> x, Span<double> work, double tolerance,
                   uint64_t max_iterations) {
  const auto n = static_cast<uint32_t>(b.size());
  const Matrix a{starts.data(), columns.data(), values.data()};
  const double* const inverse = inverse_diagonal.data();
  double* const r = work.subspan(0, n).data();
  double* const p = work.subspan(n, n).data();
  double* const q = work.subspan(size_t{2} * n, n).data();

  const double b_norm = sqrt(grid.sum_over(n, [&](uint32_t i) { return b[i] * b[i]; }));
  uint64_t iterations = 0;
  double rz = 0;
  double residual = 0;
  const auto keep = [&](Array<double, 2> sums) {
    rz = sums[0];
    residual = sqrt(sums[1]) / b_norm;
  };
  const auto report = [&] {
    if (!grid.leader()) return;
    grid.view().set(cg::kIterationsAt, iterations);
    grid.view().set(cg::kResidualAt, residual);
  };

  // Rounding lets the updated r drift from b - Ax. So each round starts from the true residual,
  // which alone decides convergence, and a round that doesn't improve on it counts as a stall.
  constexpr int kMaxStalls = 3;
  constexpr double kSmallestGoal = 1e-20;
  double best = INFINITY;
  int stalls = 0;
  for (cg::Ending ending = cg::Ending::converged;;) {
    grid.sync();
    keep(grid.sum_over(n, [&](uint32_t i) {
      r[i] = b[i] - a.row_times(i, x.data());
      p[i] = inverse[i] * r[i];
      return Array{r[i] * p[i], r[i] * r[i]};
    }));
    report();
    if (ending != cg::Ending::converged || residual <= tolerance)
      return static_cast<unsigned>(ending);
    if (iterations == max_iterations) return static_cast<unsigned>(cg::Ending::iteration_limit);
    if (residual >= best && ++stalls == kMaxStalls)
      return static_cast<unsigned>(cg::Ending::stalled);
    best = fmin(best, residual);

    do {
      grid.sync();
      const double pq =
          grid.sum_over(n, [&](uint32_t i) { return p[i] * (q[i] = a.row_times(i, p)); });
      if (!isfinite(pq) || pq <= 0) {
        ending = isfinite(pq) ? cg::Ending::not_positive_definite : cg::Ending::overflow;
        break;
      }
      const double alpha = rz / pq;
      const double previous_rz = rz;
      keep(grid.sum_over(n, [&](uint32_t i) {
        const double next_r = r[i] - alpha * q[i];
        const double z = inverse[i] * next_r;
        x.data()[i] += alpha * p[i];
        r[i] = next_r;
        return Array{next_r * z, next_r * next_r};
      }));
      const double beta = rz / previous_rz;
      for (const uint32_t i : grid.range(n)) p[i] = inverse[i] * r[i] + beta * p[i];
      if (++iterations % 32 == 0) report();
    } while (!(residual <= fmax(tolerance, kSmallestGoal)) && iterations < max_iterations);
  }
}
