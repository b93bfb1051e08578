// The other side of each row, built with nvcc.
#pragma once

#include <memory>

#include "problem.hpp"
#include "program/sides.hpp"

namespace bench {

/// Waits until the GPU is idle, and times one cooperative launch. Throws reside::Error.
Run run_peer(Peer peer, const Problem& problem);

/// The small tasks as kernels on a stream. Each function throws reside::Error.
class LaunchPeer {
 public:
  virtual ~LaunchPeer() = default;

  /// Launches, synchronises the stream, and reads the answer from mapped memory.
  virtual unsigned round_trip(unsigned blocks, unsigned input) = 0;

  /// Launches a kernel for each input and synchronises once.
  virtual Run store_each(const std::vector<unsigned>& inputs) = 0;
};

std::unique_ptr<LaunchPeer> make_launch_peer();

}  // namespace bench
