// Conjugate gradients with a Jacobi preconditioner, as one grid task with one trip an iteration.
//
// The next residual's product is predicted from three sums that share a trip with p'Ap, and is
// recomputed in every second iteration (predict-and-recompute, T. Chen and E. Carson). A node
// updates its ghosts' x, r and p itself, so only Ap crosses between nodes, while the sums travel.
// The order of all additions depends on the matrix alone. So the solution has the same bits on any
// device and any number of nodes.
#pragma once

#include "product.hpp"

namespace sparse = reside::sparse;
using reside::Array;
using reside::Lanes;
using reside::Span;
using reside::WholeWarp;
using sparse::Sums;
using sparse::Terms;

RESIDE_CONSTANT(unsigned, kept, 0);      // How many of the five vectors are in shared memory.
RESIDE_CONSTANT(unsigned, batch, 1);     // Rows whose loads go out together.
RESIDE_CONSTANT(bool, batches, true);    // Whether a thread may have more rows than that.
RESIDE_CONSTANT(unsigned, recorded, 0);  // The iterations for whose residuals there is room.

/// The tables are those of protocol.hpp, as words. `inverse_diagonal` and `all_b` have each node's
/// vector, and `work` has five times as much, with room for the slots behind each. bb is b'b.
/// `solution` ends in an Outcome, and the recorded residuals. `connect()` gives what joins a node
/// to the others, as NodeLinks does.
template <class Connect>
RESIDE_DEVICE unsigned iterate(reside::Grid& grid, Span<const unsigned> parts,
                               Span<const unsigned> slices, Span<const unsigned> ghosts,
                               Span<const unsigned> columns, Span<const double> values,
                               Span<const double> inverse_diagonal, Span<const double> all_b,
                               Span<double> solution, Span<double> work, Connect connect, double bb,
                               double tolerance, uint64_t max_iterations) {
  reside::Node& node = grid.node();
  const auto table = []<class T>(T /*like*/, Span<const unsigned> words, size_t first, size_t end) {
    return Span(reinterpret_cast<const T*>(words.data()), 4 * words.size() / sizeof(T))
        .subspan(first, end - first);
  };
  const auto bounds = table(sparse::Part{}, parts, node.index(), node.index() + 2);
  const sparse::Part from = bounds[0];
  const sparse::Part to = bounds[1];
  const size_t first_entry = size_t{from.line} * 32;
  const size_t entries = size_t{to.line - from.line} * 32;
  const unsigned n = to.element - from.element;
  sparse::Share share{to.row - from.row,
                      n,
                      table(sparse::Slice{}, slices, from.slice, to.slice),
                      table(sparse::Ghost{}, ghosts, from.ghost, to.ghost),
                      columns.subspan(first_entry, entries),
                      values.subspan(first_entry, entries)};
  auto links = connect();
  if (links.leaves_out(share)) return 0U;

  // What is used most comes first, and whatever doesn't fit on chip stays in device memory.
  const size_t room = n + sparse::kSums * slots;
  const size_t first =
      sparse::kVectors * (from.element + size_t{sparse::kSums} * slots * node.index());
  const auto vector = [&](size_t k) {
    return (k < kept ? node.shared<double>(room, 8 * k * room)
                     : work.subspan(first + k * room, room))
        .data();
  };
  double* const p = vector(0);
  double* const r = vector(1);
  double* const s = vector(2);
  double* const d = vector(3);
  double* const x = vector(4);
  const double* const b = all_b.subspan(from.element, n).data();
  if (streams) {
    reside::OnChip chip(node, 8 * kept * room);
    share.slices = chip.keep(share.slices);
    share.columns = chip.keep(share.columns);
    share.values = chip.keep(share.values);
  }
  assert(batches || n <= batch * node.threads());
  auto multiply = links.product(grid, share);
  const double* const given_d = inverse_diagonal.subspan(from.element, n).data();
  for (const unsigned i : node.range(n)) {
    const Array given{b[i], given_d[i]};
    x[i] = 0;
    r[i] = given[0];
    d[i] = given[1];
    p[i] = given[1] * given[0];
  }
  for (const unsigned i : node.range(sparse::kSums * slots)) s[n + i] = 0;

  const auto update = [&](unsigned end, double alpha, double beta) {
    reside::whole_warp(node.warp(), [&](WholeWarp lanes) {
      unsigned first = 0;
      RESIDE_NO_UNROLL
      do {
        Array<Lanes<double>, 3> next[batch];
        Lanes<unsigned> i = first + lanes.thread();
        RESIDE_UNROLL
        for (unsigned k = 0; k < batch; ++k, i += node.threads()) {
          const auto at = [&](const double* from) { return lanes.load(from, i, i < n); };
          const Lanes<double> left = fma(-alpha, at(s), at(r));
          next[k] = {fma(beta, at(p), at(d) * left), left, fma(alpha, at(p), at(x))};
        }
        i = first + lanes.thread();
        RESIDE_UNROLL
        for (unsigned k = 0; k < batch; ++k, i += node.threads()) {
          lanes.store(p, i, next[k][0], i < end);
          lanes.store(r, i, next[k][1], i < end);
          lanes.store(x, i, next[k][2], i < end);
        }
        first += batch * node.threads();
      } while (batches && first < end);
    });
  };

  uint64_t iterations = 0;
  const auto report = [&](double estimate) {
    if (!grid.leader()) return;
    grid.view().set(sparse::kIterationsAt, iterations);
    grid.view().set(sparse::kResidualAt, estimate);
  };

  // Rounding lets the updated r drift from b - Ax. So each round starts from the true residual,
  // which alone ends the task, and a round that doesn't improve on it counts as a stall.
  constexpr int kMaxStalls = 3;
  constexpr double kSmallestGoal = 1e-20;
  constexpr double kSmallestBeta = 1e-8;  // Below it, the prediction has lost half of its digits.
  double residual = 1;
  double best = INFINITY;
  int stalls = 0;
  sparse::Ending ending = sparse::Ending::converged;
  while (ending == sparse::Ending::converged && !(residual <= tolerance)) {
    if (!isfinite(residual)) {
      ending = sparse::Ending::overflow;
    } else if (iterations == max_iterations) {
      ending = sparse::Ending::iteration_limit;
    } else if (residual >= best && ++stalls == kMaxStalls) {
      ending = sparse::Ending::stalled;
    }
    if (ending != sparse::Ending::converged) break;
    best = fmin(best, residual);

    const double goal = fmax(tolerance, kSmallestGoal) * fmax(tolerance, kSmallestGoal) * bb;
    double rz = 0;
    for (bool recompute = true;; recompute = !recompute) {
      const Sums sums = multiply(p, s, rz, [&](WholeWarp lanes, auto i, Lanes<double> ap) {
        const Lanes<double> di = lanes.load(d, i);
        const Lanes<double> ri = lanes.load(r, i);
        const Lanes<double> z = di * ri;
        return Terms{lanes.load(p, i) * ap, z * ap, ap * (di * ap), ri * (recompute ? z : ri)};
      });
      rz = recompute ? sums[3] : rz;
      const double inverse = 1 / sums[0];
      const double alpha = rz * inverse;
      const double beta = fma(fma(alpha, sums[2], -2 * sums[1]), inverse, 1.0);
      rz *= beta;
      // The operators don't short-circuit, as each branch would stall the warp.
      const bool reached = !recompute & (sums[3] <= goal);
      const bool infinite = isinf(sums[0]);
      const bool broken = !(sums[0] > 0) | infinite;
      update((reached | broken) ? 0 : n, alpha, beta);
      iterations += (reached | broken) ? 0 : 1;
      if constexpr (recorded != 0) {
        // The sums above have r'r only in every second iteration. The next product overwrites s.
        const auto squares = [&](WholeWarp lanes, auto i, Lanes<double> /*ap*/) {
          return Terms{0, 0, 0, lanes.load(r, i) * lanes.load(r, i)};
        };
        const double left = sqrt(multiply(p, s, 0, squares)[3] / bb);
        if (grid.leader() && !(reached | broken) && iterations <= recorded)
          solution[solution.size() - recorded + iterations - 1] = left;
      }
      const bool ends =
          reached | broken | (iterations == max_iterations) | !(beta >= kSmallestBeta);
      if (!(ends | (!recompute & (iterations % 256 >= 254)))) continue;
      if (broken && !reached)
        ending =
            isfinite(sums[0]) ? sparse::Ending::not_positive_definite : sparse::Ending::overflow;
      if (ends) break;
      report(sqrt(sums[3] / bb));
    }

    const auto misfit = [&](WholeWarp lanes, auto i, Lanes<double> ax) {
      const Lanes<double> left = lanes.load(b, i) - ax;
      return Terms{0, 0, 0, left * left};
    };
    residual = sqrt(multiply(x, s, 0, misfit)[3] / bb);
    if (residual <= tolerance) break;
    for (const unsigned i : node.range(n)) {
      r[i] = b[i] - s[i];
      p[i] = d[i] * r[i];
    }
  }
  for (const unsigned i : node.range(share.rows)) solution[from.row + i] = x[i];
  if (grid.leader()) {
    const Span<double> outcome =
        solution.subspan(solution.size() - recorded - sparse::kOutcomes, sparse::kOutcomes);
    outcome[sparse::kIterations] = static_cast<double>(iterations);
    outcome[sparse::kLastRound] = links.round();
  }
  return static_cast<unsigned>(ending);
}
