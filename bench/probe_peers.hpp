// The other side of the probe's rows, built with nvcc. Each function throws reside::Error.
#pragma once

#include <cstddef>
#include <vector>

#include "graph_peers.hpp"

namespace bench {

/// Times `passes` calls of CUB's DeviceReduce in one graph. The result is the sum.
GraphRun<unsigned> reduce_with_cub(const unsigned* words, std::size_t count, unsigned passes);

/// One of program/probe_loops.hpp.
struct LoopRun {
  unsigned loop;
  unsigned blocks;
  const unsigned* pool;                  ///< In device memory.
  const std::vector<unsigned>& offsets;  ///< Where each step's weights start in the pool.
  const std::vector<unsigned>& start;
};

/// Times a kernel for each step: on a stream if the host steers the loop, and otherwise in a graph
/// with programmatic dependent launch. The result is the last state.
GraphRun<unsigned> launch_loop(const LoopRun& run);

}  // namespace bench
