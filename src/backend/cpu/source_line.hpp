// From addresses in a compiled program to a line of its source.
#pragma once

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

}  // namespace reside::detail
