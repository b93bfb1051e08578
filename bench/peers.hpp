// The other side of each row, built with nvcc.
#pragma once

#include "problem.hpp"
#include "program/sides.hpp"

namespace bench {

/// Waits until the GPU is idle, and times one cooperative launch. Throws reside::Error.
Run run_peer(Peer peer, const Problem& problem);

}  // namespace bench
