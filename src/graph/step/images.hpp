// The words that a step's program reads: each node's image, and the memory that all share.
#pragma once

#include "graph/step/source.hpp"

namespace reside::graph::step {

std::vector<unsigned> pack_images(const Fusion& fusion, const Placement& placement,
                                  const Listing& listing);

/// The first copy of the state has its first values.
std::vector<unsigned> pack_memory(const Fusion& fusion, bool state_only = false);

}  // namespace reside::graph::step
