// The other side of the probe's rows, built with nvcc. Each function throws reside::Error.
#pragma once

#include <cstddef>
#include <vector>

namespace bench {

struct PeerSum {
  double seconds;  ///< For one pass.
  unsigned sum;
};

/// Waits until the GPU is idle, and times `passes` calls of CUB's DeviceReduce in one graph.
PeerSum reduce_with_cub(const unsigned* words, std::size_t count, unsigned passes);

/// One of program/probe_loops.hpp, on device memory.
struct LoopRun {
  unsigned loop;
  unsigned blocks;
  const unsigned* pool;
  std::vector<unsigned> offsets;  ///< Where each step's weights start in the pool.
  unsigned* state;
};

/// Waits until the GPU is idle, and times a kernel for each step: on a stream if the host steers
/// the loop, and otherwise in a graph with programmatic dependent launch.
double launch_loop(const LoopRun& run);

}  // namespace bench
