// From addresses in a compiled program to a line of its source, or a variable.
#pragma once

#include <optional>
#include <string>

#include "backend/cpu/code_range.hpp"

namespace reside::detail {

struct SourceLine {
  std::string file;
  unsigned line = 0;
};

/// The first line of the program's own files that these calls pass, from the innermost. It is 0 if
/// there is none, or no addr2line, which comes with the linker.
SourceLine find_source_line(const std::string& library, CodeRange code, const Backtrace& calls);

struct InVariable {
  std::string name;
  std::size_t offset;
};

/// Nothing if it is in none of the program's variables, or there is no nm.
std::optional<InVariable> find_variable(const std::string& library, CodeRange code, const void* at);

}  // namespace reside::detail
