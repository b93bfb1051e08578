// The host's side of the solver, which alone decides whether a solve has converged.
#pragma once

#include "iteration.hpp"

namespace cg {

/// A solve has converged once ||b - Ax|| <= max(tolerance ||b||, absolute_tolerance).
struct Limits {
  double tolerance = 1e-8;  ///< Above 0, unless there is an absolute one.
  /// By default ten times the rows, and at least 1,000.
  std::optional<std::uint64_t> max_iterations;
  std::optional<double> absolute_tolerance{};
  bool float32 = false;  ///< x is rounded to that, before it is judged.
};

struct Options : Limits {
  std::optional<unsigned> nodes;  ///< By default as many as the matrix keeps busy.
  reside::Seconds deadline = std::chrono::hours(24);
  std::function<void(Progress)> on_progress;  ///< Called about twice a second during a long solve.
};

/// Its residual is ||b - Ax|| / ||b||, for this very x.
struct Solution : Progress {
  /// Whether x is not even an approximation.
  bool broke_down() const {
    return ending == Ending::not_positive_definite || ending == Ending::overflow ||
           ending == Ending::underflow;
  }

  Ending ending = Ending::converged;
  std::vector<double> x;
  unsigned nodes = 0;
  reside::Seconds setup_time{};  ///< The host's work, with its check of x.
  reside::Seconds solve_time{};
};

/// A matrix on a device, for any number of right-hand sides. Its diagonal must be positive.
class Solver {
 public:
  /// The matrix must outlive the solver.
  Solver(const reside::Device& device, const Matrix& matrix, Options options = {});
  Solver(const reside::Device& device, Matrix&& matrix, Options options = {}) = delete;

  /// Starts from `start`, or from 0 if that is empty. The limits are by default the options'.
  Solution solve(const std::vector<double>& b, const std::optional<Limits>& limits = {},
                 const std::vector<double>& start = {});

 private:
  const Matrix& matrix_;
  Options options_;
  std::unique_ptr<Iteration> iteration_;
  reside::Seconds setup_time_;
};

Solution solve(const reside::Device& device, const Matrix& matrix, const std::vector<double>& b,
               const Options& options);

}  // namespace cg
