// Reads a plan's weights, and lays them out on the device as product_shape.hpp says.
#pragma once

#include <reside/decoder.hpp>

#include "graph/plan.hpp"

namespace reside::graph {

/// It works on several threads, each with a few megabytes at a time.
void pack_weights(const Plan& plan, RawBuffer& to,
                  const std::function<void(std::size_t, std::size_t)>& on_progress);

}  // namespace reside::graph
