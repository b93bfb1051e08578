// The matrix on a device, and the task that iterates there.
#pragma once

#include <reside/sparse.hpp>

#include "sparse/program/protocol.hpp"
#include "sparse/wide.hpp"

namespace reside::sparse {

/// Solves Ax = b from x = 0. It judges by its own float64 residual, of a system that it has scaled.
class Iteration {
 public:
  struct Result {
    Ending ending;
    std::uint64_t iterations;
    std::vector<Wide> x;
    Seconds time;  ///< Of the task.
  };

  /// Without `nodes`, it takes as many as the matrix keeps busy.
  Iteration(const Device& device, const Matrix& matrix, std::optional<unsigned> nodes,
            Seconds deadline);

  unsigned nodes() const { return mesh_.nodes(); }

  /// b is finite and not all zeros. `on_progress` is called about twice a second.
  Result run(const std::vector<Wide>& b, double tolerance, std::uint64_t max_iterations,
             Seconds deadline, const std::function<void(Progress)>& on_progress);

 private:
  struct Layout;
  Iteration(const Device& device, const Matrix& matrix, Layout layout, Seconds deadline);

  Mesh mesh_;
  std::vector<unsigned> rows_;
  Buffer<double> x_;
  Buffer<double> b_;
  std::vector<RawBuffer> buffers_;  ///< The task's, in order.
  unsigned halo_width_;
  unsigned last_round_ = 0;  ///< Of the channel, which then needs no clearing.
  int exponent_ = 0;         ///< The matrix was divided by 2 to this power.
};

}  // namespace reside::sparse
