// The headers in program/, from which generated programs are made.
#pragma once

#include <reside/compile.hpp>

namespace reside::graph {

/// The build generates this.
const Program::Files& program_files();

}  // namespace reside::graph
