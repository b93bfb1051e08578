// The host's side of the solver.
#pragma once

#include <functional>
#include <reside/reside.hpp>

#include "matrix.hpp"
#include "protocol.hpp"

namespace cg {

struct Progress {
  std::uint64_t iterations = 0;
  double relative_residual = 0;
};

struct Limits {
  double tolerance = 1e-8;
  /// By default ten times the rows, and at least 1,000.
  std::optional<std::uint64_t> max_iterations;
};

struct Options : Limits {
  std::optional<unsigned> nodes;  ///< By default as many as the matrix keeps busy.
  reside::Seconds deadline = std::chrono::hours(24);
  std::function<void(Progress)> on_progress;  ///< Called about twice a second during a long solve.
};

/// Its residual is the true one, ||b - Ax|| / ||b||.
struct Solution : Progress {
  Ending ending = Ending::converged;
  std::vector<double> x;
  unsigned nodes = 0;
  reside::Seconds setup_time{};
  reside::Seconds solve_time{};
};

/// A matrix on a device, for any number of right-hand sides. Its diagonal must be positive.
class Solver {
 public:
  Solver(const reside::Device& device, const Matrix& matrix, Options options = {});
  ~Solver();

  /// Starts from x = 0. The limits are by default those of the options.
  Solution solve(std::vector<double> b, const std::optional<Limits>& limits = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

Solution solve(const reside::Device& device, const Matrix& matrix, std::vector<double> b,
               const Options& options);

}  // namespace cg
