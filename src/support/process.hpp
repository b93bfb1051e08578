// Starting other programs, never through a shell.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace reside::detail {

/// Looks on PATH, unless the name has a slash.
std::optional<std::filesystem::path> find_executable(const std::string& name);

struct Finished {
  int status = 0;  ///< The exit status, or 128 + the signal that ended it.
  std::string out;
  std::string err;
};

/// Runs `arguments[0]`, a path, in `folder` and with no input.
Finished run_process(const std::vector<std::string>& arguments,
                     const std::filesystem::path& folder);

}  // namespace reside::detail
