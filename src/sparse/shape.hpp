// Fitting the program to a matrix and a device. The shape never changes the result.
#pragma once

#include <reside/reside.hpp>

#include "sparse/plan.hpp"

namespace reside::sparse {

/// Those that were asked for, or else the fastest number.
unsigned nodes_for(const DeviceInfo& device, const Slicing& slicing, std::optional<unsigned> asked);

/// For a rank's share of the slices, the program is rank_cg.cpp.
Mesh load(const Device& device, const Slicing& slicing, const Plan& plan, unsigned recorded,
          Seconds deadline);

}  // namespace reside::sparse
