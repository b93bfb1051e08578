// The device finds a correction to x. The host adds it, rounds x to its type, and takes the
// residual of that x in a wider type. If that misses the tolerance, the device corrects x again.
#include <algorithm>
#include <cmath>
#include <limits>

#include "sparse/iteration.hpp"
#include "support/text.hpp"

namespace reside::sparse {
namespace {

using detail::refuse;

void require_valid(const Limits& limits) {
  const bool may_be_0 = limits.absolute_tolerance.has_value();
  if (!std::isfinite(limits.tolerance) || limits.tolerance < 0 ||
      (limits.tolerance == 0 && !may_be_0))
    refuse("the tolerance must be a number above 0, not {}", limits.tolerance);
  if (may_be_0 && !(*limits.absolute_tolerance >= 0))
    refuse("the absolute tolerance must be 0 or more, not {}", *limits.absolute_tolerance);
}

std::uint64_t pattern_of(const Matrix& matrix) {
  const auto hash = [](const std::vector<std::uint32_t>& words) {
    return std::hash<std::string_view>()(
        {reinterpret_cast<const char*>(words.data()), 4 * words.size()});
  };
  return 3 * hash(matrix.starts) + hash(matrix.columns);
}

/// An x as the caller would get it.
struct Estimate {
  std::vector<double> x;
  std::vector<Wide> misfit;
  Wide residual;  ///< Relative to b.
};

template <class T>
std::vector<double> rounded_sum(std::vector<double> x, const std::vector<T>& correction,
                                bool float32) {
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Wide sum = Wide{x[i]} + correction[i];
    x[i] = float32 ? static_cast<float>(sum) : static_cast<double>(sum);
  }
  return x;
}

/// What a correction must leave of a residual.
double reduction(Wide residual, Wide tolerance, bool first) {
  // A later correction leaves room for the rounding that spoilt the one before.
  constexpr Wide kMargin = 16;
  // From a start that is far off, several corrections get there where one would stall.
  constexpr Wide kWithinReach = 1e-10;
  const Wide wanted = tolerance / residual / (first ? 1 : kMargin);
  return static_cast<double>(std::max(wanted, std::min(tolerance, kWithinReach)));
}

/// Why a correction that took x from `before` to `after`, and missed the tolerance, is the last.
std::optional<Ending> dead_end(const Iteration::Result& correction, const Estimate& before,
                               const Estimate& after, bool first, bool float32) {
  if (!std::isfinite(after.residual)) return Ending::overflow;
  const bool helped = after.residual <= before.residual / 2;
  if (correction.ending == Ending::stalled && helped && before.residual > 1) return {};
  if (correction.ending != Ending::converged) return correction.ending;
  if (helped || first) return {};
  const Wide least_normal =
      float32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
  return largest_magnitude(after.x) < least_normal ? Ending::underflow : Ending::stalled;
}

}  // namespace

const std::map<std::string, Method>& methods() {
  static const std::map<std::string, Method> all{
      {"cg", Method::cg}, {"bicgstab", Method::bicgstab}, {"gmres", Method::gmres}};
  return all;
}

const std::map<std::string, Preconditioner>& preconditioners() {
  using enum Preconditioner;
  static const std::map<std::string, Preconditioner> all{
      {"none", none}, {"jacobi", jacobi}, {"block_jacobi", block_jacobi}, {"amg", amg}};
  return all;
}

Solver::Solver(const Device& device, const Matrix& matrix, Options options)
    : device_(device),
      matrix_(&matrix),
      pattern_(pattern_of(matrix)),
      options_(std::move(options)) {
  constexpr unsigned kLongestRestart = 1000;
  require_valid(options_);
  if (options_.nodes && (*options_.nodes == 0 || *options_.nodes > kMostNodes))
    refuse("the nodes must be from 1 to {}, not {}", kMostNodes, *options_.nodes);
  if (options_.restart == 0 || options_.restart > kLongestRestart)
    refuse("the restart must be from 1 to {}, not {}", kLongestRestart, options_.restart);
  if (options_.inverse && options_.inverse->rows() != matrix.rows())
    refuse("the preconditioner has {} rows, and the matrix {}", options_.inverse->rows(),
           matrix.rows());
  take_up(options_.method == Method::bicgstab_or_gmres ? Method::bicgstab : options_.method);
}

void Solver::take_up(Method method) {
  const auto began = std::chrono::steady_clock::now();
  const bool is_sliced = method == Method::cg &&
                         options_.preconditioner == Preconditioner::jacobi && !options_.inverse;
  iteration_ = is_sliced ? sliced_cg(device_, *matrix_, options_)
                         : general_iteration(device_, *matrix_, method, options_);
  method_ = method;
  setup_time_ = std::chrono::steady_clock::now() - began;
}

void Solver::update(const Matrix& matrix) {
  const auto began = std::chrono::steady_clock::now();
  if (pattern_of(matrix) != pattern_)
    refuse("the new matrix has another pattern, so it needs a new solver");
  iteration_->update(matrix);
  matrix_ = &matrix;
  setup_time_ = std::chrono::steady_clock::now() - began;
}

Solver::Solver(Solver&&) noexcept = default;
Solver::~Solver() = default;

Solution Solver::solve(const std::vector<double>& b, const std::optional<Limits>& given,
                       const std::vector<double>& start) {
  const Limits limits = given.value_or(options_);
  require_valid(limits);
  Solution solution = refine(b, limits, start);
  const bool may_do_better =
      solution.ending != Ending::converged && solution.ending != Ending::iteration_limit;
  if (!may_do_better || options_.method != Method::bicgstab_or_gmres || method_ == Method::gmres)
    return solution;
  take_up(Method::gmres);
  return refine(b, limits, start);
}

Solution Solver::refine(const std::vector<double>& b, const Limits& limits,
                        const std::vector<double>& start) {
  const std::size_t n = matrix_->rows();
  if (b.size() != n) refuse("the right-hand side has {} values, and needs {}", b.size(), n);
  if (!start.empty() && start.size() != n)
    refuse("the start has {} values, and needs {}", start.size(), n);
  const auto began = std::chrono::steady_clock::now();
  const Wide b_norm = norm(b);
  if (!std::isfinite(b_norm))
    refuse("the right-hand side overflows float64. Scale the matrix down, or give one with --rhs.");
  Solution solution;
  solution.method = method_;
  solution.nodes = iteration_->nodes();
  solution.setup_time = setup_time_;
  if (b_norm == 0) {
    solution.x.resize(n);
    return solution;
  }

  Estimate estimate{std::vector<double>(n), {b.begin(), b.end()}, 1};
  const auto corrected = [&](const auto& correction) {
    Estimate next{rounded_sum(estimate.x, correction, limits.float32), {}, 0};
    next.misfit = misfit(*matrix_, b, next.x);
    next.residual = norm(next.misfit) / b_norm;
    return next;
  };
  if (!start.empty()) {
    // One so far off that b is lost in its residual's rounding is of no use.
    Estimate started = corrected(start);
    if (started.residual * std::numeric_limits<double>::epsilon() < 1)
      estimate = std::move(started);
  }

  const Wide tolerance =
      std::max<Wide>(limits.tolerance, limits.absolute_tolerance.value_or(0) / b_norm);
  const std::uint64_t most = limits.max_iterations.value_or(std::max<std::size_t>(10 * n, 1000));
  const auto report = [&](Progress progress) {
    if (!options_.on_progress) return;
    options_.on_progress({solution.iterations + progress.iterations,
                          static_cast<double>(estimate.residual * progress.relative_residual)});
  };
  std::optional<Ending> ending;
  for (bool first = true; !ending && estimate.residual > tolerance; first = false) {
    constexpr Seconds kLeastDeadline(1e-3);
    const Seconds deadline =
        first ? options_.deadline
              : std::max(options_.deadline - solution.solve_time, kLeastDeadline);
    const Iteration::Result correction =
        iteration_->run(estimate.misfit, {reduction(estimate.residual, tolerance, first),
                                          most - solution.iterations, deadline, report});
    solution.iterations += correction.iterations;
    solution.solve_time += correction.time;
    Estimate next = corrected(correction.x);
    ending = dead_end(correction, estimate, next, first, limits.float32);
    if (first || ending == Ending::overflow || next.residual < estimate.residual)
      estimate = std::move(next);
  }
  solution.ending =
      estimate.residual <= tolerance ? Ending::converged : ending.value_or(Ending::stalled);
  solution.relative_residual = static_cast<double>(estimate.residual);
  solution.x = std::move(estimate.x);
  solution.setup_time += std::chrono::steady_clock::now() - began - solution.solve_time;
  return solution;
}

Solution solve(const Device& device, const Matrix& matrix, const std::vector<double>& b,
               const Options& options) {
  return Solver(device, matrix, options).solve(b);
}

}  // namespace reside::sparse
