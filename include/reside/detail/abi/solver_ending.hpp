// How a solve ends, which is also the result of the solver's task.
#pragma once

namespace reside::sparse {

enum class Ending : unsigned {
  converged,
  iteration_limit,
  stalled,  ///< Rounding allows no smaller residual.
  not_positive_definite,
  overflow,
  underflow,  ///< x is too small for its type.
  breakdown   ///< The method divided by zero, and starting it afresh didn't help.
};

}  // namespace reside::sparse
