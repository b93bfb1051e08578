// CUDA's own precise functions in the loop of program/math_work.hpp, built with nvcc.
#pragma once

#include "graph_peers.hpp"

namespace bench {

/// Has a thread for each kMathCallsInStep arguments, and gives each one's sum. For float and
/// double.
template <class T>
GraphRun<T> cuda_math(unsigned function, unsigned steps, const std::vector<T>& x,
                      const std::vector<T>& y);

}  // namespace bench
