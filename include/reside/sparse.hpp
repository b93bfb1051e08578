// Conjugate gradients as one resident task, with the same bits on every device.
// docs/reference/solver.md is its reference.
#pragma once

#include <functional>
#include <reside/detail/abi/solver_ending.hpp>
#include <reside/device.hpp>
#include <reside/sparse_matrix.hpp>

namespace reside::sparse {

class Iteration;

struct Progress {
  std::uint64_t iterations = 0;
  double relative_residual = 0;
};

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
  Seconds deadline = std::chrono::hours(24);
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
  Seconds setup_time{};  ///< The host's work, with its check of x.
  Seconds solve_time{};
};

/// A matrix on a device, for any number of right-hand sides. Its diagonal must be positive.
class Solver {
 public:
  /// The matrix must outlive the solver.
  Solver(const Device& device, const Matrix& matrix, Options options = {});
  Solver(const Device& device, Matrix&& matrix, Options options = {}) = delete;
  Solver(Solver&&) noexcept;
  ~Solver();

  /// Starts from `start`, or from 0 if that is empty. The limits are by default the options'. After
  /// a Fault, or an exception from `on_progress`, the solver is of no further use.
  Solution solve(const std::vector<double>& b, const std::optional<Limits>& limits = {},
                 const std::vector<double>& start = {});

 private:
  const Matrix& matrix_;
  Options options_;
  std::unique_ptr<Iteration> iteration_;
  Seconds setup_time_;
};

Solution solve(const Device& device, const Matrix& matrix, const std::vector<double>& b,
               const Options& options);

}  // namespace reside::sparse
