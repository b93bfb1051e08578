// Conjugate gradients with a Jacobi preconditioner, as one grid task with one trip an iteration.
//
// The next residual's product is predicted from three sums that share a trip with p'Ap, and is
// recomputed in every second iteration (predict-and-recompute, T. Chen and E. Carson). A node
// updates its ghosts' x, r and p itself, so only Ap crosses between nodes, while the sums travel.
// The slices depend on the matrix alone, and their sums are exact. So the solution has the same
// bits on any device and any number of nodes.
#include <reside/program.hpp>

#include "protocol.hpp"

using reside::Array;
using reside::Span;

RESIDE_CONSTANT(unsigned, depth, 5);
RESIDE_CONSTANT(bool, streams, true);  // Whether a warp may have more slices than one.

namespace {

using Sums = Array<double, 4>;
using Halo = reside::Channel<double>;

/// A lane's entries for one pass.
struct Entries {
  double times(const double* vector) const {
    double sum = values[0] * vector[columns[0]];
    RESIDE_UNROLL
    for (unsigned k = 1; k < depth; ++k) sum += values[k] * vector[columns[k]];
    return sum;
  }

  unsigned columns[depth];
  double values[depth];
};

/// A node's rows. The host has checked the indices, so the inner loops don't.
struct Matrix {
  Entries entries(unsigned line, unsigned lane) const {
    const size_t first = size_t{line} * 32 + lane;
    Entries own;
    RESIDE_UNROLL
    for (unsigned k = 0; k < depth; ++k) {
      own.columns[k] = columns.data()[first + size_t{32} * k];
      own.values[k] = values.data()[first + size_t{32} * k];
    }
    return own;
  }

  /// Each warp's next slice waits in registers.
  void hold(reside::Warp warp) {
    if (warp.index() >= slices.size()) return;
    held_slice = slices[warp.index()];
    held = entries(held_slice.first_line, warp.lane());
  }

  /// s = Av, for the ghosts too. Returns the grid's sums of `terms(row, s[row])`.
  template <class Terms>
  Sums multiply(reside::Grid& grid, Halo& halo, const double* v, double* s, Terms terms) {
    reside::Node& node = grid.node();
    const reside::Warp warp = node.warp();
    reside::ExactSum<double, 4> sums(grid);
    const auto multiply_slice = [&](const cg::Slice& slice, const Entries& first) {
      double sum = first.times(v);
      RESIDE_NO_UNROLL
      for (unsigned pass = 1; pass < slice.passes; ++pass)
        sum += entries(slice.first_line + pass * depth, warp.lane()).times(v);
      if (slice.shift > 0) sum = warp.sum_groups(sum, 1U << slice.shift);
      const unsigned row = slice.first_row + (warp.lane() >> slice.shift);
      if ((slice.wanted >> warp.lane() & 1) != 0) halo.send(row, sum);
      Sums own{};
      if ((slice.heads >> warp.lane() & 1) != 0) {
        own = terms(row, sum);
        s[row] = sum;
      }
      sums.add(own);
    };
    node.sync();
    const auto count = static_cast<unsigned>(slices.size());
    if constexpr (streams) {
      // The next slice's loads are on their way while this one is multiplied.
      for (unsigned i = warp.index(); i < count; i += node.warps()) {
        const cg::Slice slice = slices.data()[i];
        const Entries first = held;
        const unsigned next = i + node.warps() < count ? i + node.warps() : warp.index();
        held = entries(slices.data()[next].first_line, warp.lane());
        multiply_slice(slice, first);
      }
    } else if (warp.index() < count) {
      multiply_slice(held_slice, held);
    }
    sums.send();
    receive_ghosts(node, halo, s);
    const Sums totals = sums.receive();
    halo.next();
    return totals;
  }

  /// The first warp waits for the sums, so it is spared if there are others.
  void receive_ghosts(reside::Node& node, Halo& halo, double* s) const {
    constexpr unsigned kBatch = 2;
    const unsigned spared = node.warps() > 1 ? 32 : 0;
    const unsigned stride = node.threads() - spared;
    const auto count = static_cast<unsigned>(ghosts.size());
    if (node.thread() < spared) return;
    for (unsigned first = node.thread() - spared; first < count; first += kBatch * stride) {
      const unsigned second = first + stride < count ? first + stride : first;
      const cg::Ghost a = ghosts.data()[first];
      const cg::Ghost b = ghosts.data()[second];
      const auto both = halo.receive(Array{a.node, b.node}, Array{a.row, b.row});
      s[rows + first] = both[0];
      s[rows + second] = both[1];
    }
  }

  unsigned rows;
  Span<const cg::Slice> slices;
  Span<const cg::Ghost> ghosts;
  Span<const unsigned> columns;
  Span<const double> values;
  cg::Slice held_slice{};
  Entries held{};
};

}  // namespace

/// The tables are those of protocol.hpp, as words. `inverse_diagonal` and `all_b` have each node's
/// rows and ghosts, and `work` has four times as much.
RESIDE_TASK(solve)(reside::Grid& grid, Span<const unsigned> parts, Span<const unsigned> slices,
                   Span<const unsigned> ghosts, Span<const unsigned> columns,
                   Span<const double> values, Span<const double> inverse_diagonal,
                   Span<const double> all_b, Span<double> solution, Span<double> work,
                   Span<uint64_t> halo_memory, unsigned most_rows, double tolerance,
                   uint64_t max_iterations) {
  reside::Node& node = grid.node();
  const auto table = []<class T>(T /*like*/, Span<const unsigned> words, size_t first, size_t end) {
    return Span(reinterpret_cast<const T*>(words.data()), 4 * words.size() / sizeof(T))
        .subspan(first, end - first);
  };
  const auto bounds = table(cg::Part{}, parts, node.index(), node.index() + 2);
  const cg::Part from = bounds[0];
  const cg::Part to = bounds[1];
  const size_t first_entry = size_t{from.line} * 32;
  const size_t entries = size_t{to.line - from.line} * 32;
  Matrix a{to.row - from.row, table(cg::Slice{}, slices, from.slice, to.slice),
           table(cg::Ghost{}, ghosts, from.ghost, to.ghost), columns.subspan(first_entry, entries),
           values.subspan(first_entry, entries)};
  assert(streams || a.slices.size() <= node.warps());
  a.hold(node.warp());

  // What is used most comes first, and whatever doesn't fit on chip stays in device memory.
  const size_t first = size_t{from.row} + from.ghost;
  const unsigned n = a.rows + (to.ghost - from.ghost);
  const double* const b = all_b.subspan(first, n).data();
  reside::OnChip chip(node);
  const auto vector = [&](size_t k) {
    return chip.room_or(work.subspan(4 * first + k * n, n)).data();
  };
  double* const p = vector(0);
  if (streams) a.slices = chip.keep(a.slices);
  double* const s = vector(1);
  double* const r = vector(2);
  const double* const d = chip.keep(inverse_diagonal.subspan(first, n)).data();
  double* const x = vector(3);
  a.ghosts = chip.keep(a.ghosts);
  if (streams) {
    a.columns = chip.keep(a.columns);
    a.values = chip.keep(a.values);
  }
  for (const unsigned i : node.range(n)) x[i] = 0;
  Halo halo(grid, halo_memory, most_rows);

  uint64_t iterations = 0;
  const auto report = [&](double residual) {
    if (!grid.leader()) return;
    grid.view().set(cg::kIterationsAt, iterations);
    grid.view().set(cg::kResidualAt, residual);
  };

  // Rounding lets the updated r drift from b - Ax. So each round starts from the true residual,
  // which alone decides convergence, and a round that doesn't improve on it counts as a stall.
  constexpr int kMaxStalls = 3;
  constexpr double kSmallestGoal = 1e-20;
  constexpr double kSmallestBeta = 1e-8;  // Below it, the prediction has lost half of its digits.
  double bb = 0;
  double best = INFINITY;
  int stalls = 0;
  cg::Ending ending = cg::Ending::converged;
  for (;;) {
    const Sums start = a.multiply(grid, halo, x, s, [&](unsigned i, double ax) {
      const double left = b[i] - ax;
      const double rz = left * (d[i] * left);
      return Sums{rz, rz, rz, left * left};
    });
    if (iterations == 0) bb = start[3];
    const double residual = sqrt(start[3] / bb);
    report(residual);
    if (ending != cg::Ending::converged || residual <= tolerance) break;
    if (!isfinite(residual)) {
      ending = cg::Ending::overflow;
    } else if (iterations == max_iterations) {
      ending = cg::Ending::iteration_limit;
    } else if (residual >= best && ++stalls == kMaxStalls) {
      ending = cg::Ending::stalled;
    }
    if (ending != cg::Ending::converged) break;
    best = fmin(best, residual);
    for (const unsigned i : node.range(n)) {
      r[i] = b[i] - s[i];
      p[i] = d[i] * r[i];
    }

    const double goal = fmax(tolerance, kSmallestGoal) * fmax(tolerance, kSmallestGoal) * bb;
    double rz = 0;
    for (bool recompute = true;; recompute = !recompute) {
      const Sums sums = a.multiply(grid, halo, p, s, [&](unsigned i, double ap) {
        const double z = d[i] * r[i];
        return Sums{p[i] * ap, z * ap, ap * (d[i] * ap), r[i] * (recompute ? z : r[i])};
      });
      if (!recompute && sums[3] <= goal) break;
      if (!isfinite(sums[0]) || sums[0] <= 0) {
        ending = isfinite(sums[0]) ? cg::Ending::not_positive_definite : cg::Ending::overflow;
        break;
      }
      if (recompute) rz = sums[3];
      const double inverse = 1 / sums[0];
      const double alpha = rz * inverse;
      const double beta = 1 + (alpha * sums[2] - 2 * sums[1]) * inverse;
      rz *= beta;
      constexpr unsigned kBatch = streams ? 4 : 1;  // Rows whose loads go out together.
      for (unsigned row = node.thread(); row < n; row += kBatch * node.threads()) {
        Array<double, 3> next[kBatch];
        RESIDE_UNROLL
        for (unsigned k = 0; k < kBatch; ++k) {
          const unsigned i = row + k * node.threads() < n ? row + k * node.threads() : row;
          const double left = r[i] - alpha * s[i];
          next[k] = {d[i] * left + beta * p[i], left, x[i] + alpha * p[i]};
        }
        RESIDE_UNROLL
        for (unsigned k = 0, i = row; k < kBatch; ++k, i += node.threads()) {
          if (i >= n) break;
          p[i] = next[k][0];
          r[i] = next[k][1];
          x[i] = next[k][2];
        }
      }
      if (++iterations == max_iterations || !(beta >= kSmallestBeta)) break;
      if (!recompute && iterations % 256 < 2) report(sqrt(sums[3] / bb));
    }
  }
  for (const unsigned i : node.range(a.rows)) solution[from.row + i] = x[i];
  return static_cast<unsigned>(ending);
}
