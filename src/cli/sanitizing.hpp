// AddressSanitizer must be a process's first library, so --sanitize starts the command again.
#pragma once

#include "cli/commands.hpp"

namespace reside::cli {

/// Runs the same command line in a process that has the sanitizer, passes on its output, and
/// returns its exit status. Returns nothing if this is such a process.
std::optional<int> rerun_with_sanitizer(std::vector<std::string> command_line, Output& output);

}  // namespace reside::cli
