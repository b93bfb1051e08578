// Writes a plan as a Reside program.
#pragma once

#include <reside/compile.hpp>

#include "graph/variant.hpp"

namespace reside::graph {

Program write_program(const Plan& plan, const Variant& variant);

}  // namespace reside::graph
