// Advice for a program that was written with CUDA's names.
#pragma once

#include <string>
#include <string_view>

namespace reside::detail {

/// Lines that say what to write for each of CUDA's names in the errors of a log, or nothing.
std::string cuda_names_note(std::string_view log);

}  // namespace reside::detail
