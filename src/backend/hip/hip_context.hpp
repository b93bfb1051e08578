// An open AMD GPU: its streams, its memory and its clock.
#pragma once

#include <memory>

#include "backend/gpu/context.hpp"

namespace reside::detail::hip {

std::unique_ptr<gpu::Context> open_context(int device, unsigned clock_kilohertz);

}  // namespace reside::detail::hip
