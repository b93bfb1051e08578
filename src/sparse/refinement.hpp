// Iterative refinement. An Iteration finds a correction to x. That is added, x is rounded to its
// type, and its residual is taken with twice the digits. If that misses the tolerance, x is
// corrected again.
#pragma once

#include "sparse/iteration.hpp"

namespace reside::sparse {

struct Refined {
  Report report;
  System::Vector x;
};

/// The system has b, and if `has_start`, the start as its second x.
Refined refine(System& system, Iteration& iteration, bool has_start, const Limits& limits,
               std::uint64_t most_iterations, const Options& options);

}  // namespace reside::sparse
