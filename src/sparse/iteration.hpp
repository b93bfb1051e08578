// The matrix on a device, and the task that iterates there.
#pragma once

#include <reside/sparse.hpp>

#include "sparse/program/protocol.hpp"
#include "sparse/wide.hpp"

namespace reside::sparse {

constexpr unsigned kMostNodes = 4096;

/// The files of program/. The build generates this.
const Program::Files& program_files();

/// Solves Ax = b from x = 0. It judges by its own float64 residual, of a system that it has scaled.
class Iteration {
 public:
  struct Goal {
    double tolerance;
    std::uint64_t max_iterations;
    Seconds deadline;
    std::function<void(Progress)> on_progress;  ///< Called about twice a second.
  };

  struct Result {
    Ending ending;
    std::uint64_t iterations;
    std::vector<Wide> x;
    Seconds time;  ///< Of the task.
  };

  virtual ~Iteration() = default;

  unsigned nodes() const { return mesh_.nodes(); }

  /// b is finite and not all zeros.
  Result run(const std::vector<Wide>& b, const Goal& goal);

  /// The matrix has the same pattern as before.
  virtual void update(const Matrix& matrix) = 0;

 protected:
  explicit Iteration(Mesh mesh) : mesh_(std::move(mesh)) {}

  /// Uploads b, and returns the task's arguments before the tolerance and the iterations.
  virtual std::vector<Argument> prepare(const std::vector<double>& b) = 0;

  /// x, and then the iterations.
  virtual std::vector<double> collect() = 0;

  int exponent_ = 0;  ///< The matrix was divided by 2 to this power.

 private:
  Mesh mesh_;
};

/// Scaling by a power of two changes no digit, and keeps squares from overflowing or vanishing.
inline Wide power_of_two(int exponent) { return std::ldexp(Wide{1}, exponent); }

/// Conjugate gradients with Jacobi, in a program that is shaped for the matrix.
std::unique_ptr<Iteration> sliced_cg(const Device& device, const Matrix& matrix,
                                     const Options& options);

std::unique_ptr<Iteration> general_iteration(const Device& device, const Matrix& matrix,
                                             Method method, const Options& options);

}  // namespace reside::sparse
