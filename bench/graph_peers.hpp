// The CUDA graphs that the workloads are compared with, built with nvcc. Each function tries
// its variants, returns the fastest, and throws reside::Error.
#pragma once

#include <cstdint>
#include <vector>

namespace bench {

template <class T>
struct GraphRun {
  double seconds = 0;        ///< From the launch until the stream is idle: a median.
  double setup_seconds = 0;  ///< To capture and instantiate the graph.
  std::vector<T> result;
};

struct SparseSystem {
  const std::vector<std::uint32_t>& starts;
  const std::vector<std::uint32_t>& columns;
  const std::vector<double>& values;
  std::vector<double> inverse_diagonal;
  std::vector<double> b;
};

/// Both are told how many iterations to make, and so never test for convergence.
GraphRun<double> library_cg(const SparseSystem& system, unsigned iterations);
GraphRun<double> fused_cg(const SparseSystem& system, unsigned iterations);

/// The side is a multiple of 128.
GraphRun<float> stencil_graph(const std::vector<float>& cells, unsigned side, unsigned steps);

/// `weights` are the bits of `layers` bf16 matrices. x has 512, 1056, 2560, 4096 or 8192 elements.
GraphRun<float> chain_graph(const void* weights, unsigned layers, const std::vector<float>& x,
                            unsigned steps);

/// program/tight_loop.hpp, with a thread for each two numbers.
GraphRun<unsigned> tight_loop_graph(const std::vector<float>& points, unsigned limit);

/// The distances in a graph of compressed sparse rows.
GraphRun<unsigned> bfs_graph(const std::vector<unsigned>& starts,
                             const std::vector<unsigned>& targets, unsigned source);

}  // namespace bench
