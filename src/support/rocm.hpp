// Finding the libraries of AMD's ROCm.
#pragma once

#include "support/library.hpp"

namespace reside::detail {

/// Opens the file that `variable` names, or else `stem` of ROCm 7 or 6: on the library path, and
/// then in ROCm's folder. Throws an Error that begins with `subject` and says what to install.
inline Library open_rocm(std::string_view subject, std::string_view stem, const char* variable) {
  const std::string root = environment("ROCM_PATH");
  const std::string folder = (root.empty() ? "/opt/rocm" : root) + "/lib/";
  const std::string chosen = environment(variable);
  std::vector<std::string> names;
  for (const std::string& prefix : {std::string(), folder}) {
    for (const int version : {7, 6})
      names.push_back(fmt::format("{}{}.so.{}", prefix, stem, version));
  }
  Library library(chosen.empty() ? names : std::vector{chosen});
  if (!library && !chosen.empty())
    refuse("{} can't be opened: {}. Correct {}.", subject, dlerror(), variable);
  if (!library) {
    refuse(
        "{} was not found as {} or .6, on the library path or in {}. Install ROCm 6 or 7, or give "
        "the library's path in {}.",
        subject, names[0], folder, variable);
  }
  return library;
}

}  // namespace reside::detail
