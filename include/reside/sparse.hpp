// Sparse solvers as one resident task, with the same bits on every device.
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

enum class Method {
  cg,  ///< For a symmetric positive definite matrix.
  bicgstab,
  gmres,
  bicgstab_or_gmres  ///< GMRES takes over for good if BiCGStab breaks down or stalls.
};

enum class Preconditioner { none, jacobi, block_jacobi, amg };

/// The names that the commands and Python have for them.
const std::map<std::string, Method>& methods();
const std::map<std::string, Preconditioner>& preconditioners();

struct Options : Limits {
  Method method = Method::cg;
  Preconditioner preconditioner = Preconditioner::jacobi;
  std::shared_ptr<const Matrix>
      inverse{};                  ///< An approximate one, to take as the preconditioner instead.
  unsigned restart = 30;          ///< Of GMRES, up to 1,000.
  std::optional<unsigned> nodes;  ///< By default as many as the matrix keeps busy.
  Seconds deadline = std::chrono::hours(24);
  std::function<void(Progress)> on_progress;  ///< Called about twice a second during a long solve.
};

/// Its residual is ||b - Ax|| / ||b||, for this very x.
struct Solution : Progress {
  /// Whether x is not even an approximation.
  bool broke_down() const {
    return ending == Ending::not_positive_definite || ending == Ending::overflow ||
           ending == Ending::underflow || ending == Ending::breakdown;
  }

  Ending ending = Ending::converged;
  Method method = Method::cg;  ///< That found x.
  std::vector<double> x;
  unsigned nodes = 0;
  Seconds setup_time{};  ///< The host's work, with its check of x.
  Seconds solve_time{};
};

/// A matrix on a device, for any number of right-hand sides. For CG, its diagonal must be positive.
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

  /// Takes other values in the same pattern, and compiles nothing. This matrix must then outlive
  /// the solver, and the earlier one need not.
  void update(const Matrix& matrix);
  void update(Matrix&& matrix) = delete;

 private:
  void take_up(Method method);
  Solution refine(const std::vector<double>& b, const Limits& limits,
                  const std::vector<double>& start);

  Device device_;
  const Matrix* matrix_;
  std::uint64_t pattern_;  ///< Its hash.
  Method method_ = Method::cg;
  Options options_;
  std::unique_ptr<Iteration> iteration_;
  Seconds setup_time_;
};

Solution solve(const Device& device, const Matrix& matrix, const std::vector<double>& b,
               const Options& options);

}  // namespace reside::sparse
