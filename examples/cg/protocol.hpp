// What the solver's host side and its program agree on.
#pragma once

namespace cg {

/// The task's result.
enum class Ending : unsigned {
  converged,
  iteration_limit,
  stalled,
  not_positive_definite,
  overflow
};

/// Places in the view. The program updates them as it goes, and last with the true residual.
constexpr unsigned kIterationsAt = 0;
constexpr unsigned kResidualAt = 8;

}  // namespace cg
