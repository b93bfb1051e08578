// Fitting the program to a matrix and a device. The shape never changes the result.
#pragma once

#include <reside/reside.hpp>

#include "plan.hpp"

namespace cg {

/// Those that were asked for, or else the fastest number.
unsigned nodes_for(const reside::DeviceInfo& device, const Slicing& slicing,
                   std::optional<unsigned> asked);

reside::Mesh load(const reside::Device& device, const Slicing& slicing, const Plan& plan,
                  reside::Seconds deadline);

}  // namespace cg
