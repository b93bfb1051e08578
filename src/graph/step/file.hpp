// A network in a file. docs/reference/steps.md has the format.
#pragma once

#include <filesystem>
#include <reside/network.hpp>

namespace reside::graph::step {

void write_network(const Network& network, const std::filesystem::path& file);

/// Throws Error for a file that is cut, altered or of a later version.
Network read_network(const std::filesystem::path& file);

}  // namespace reside::graph::step
