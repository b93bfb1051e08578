// Finding the headers that a source reaches, without a compiler.
#pragma once

#include <functional>
#include <reside/compile.hpp>

namespace reside::detail {

/// The contents of the file at a path relative to the program's folder, if there is one.
using ReadSource = std::function<std::optional<std::string>(const std::string& path)>;

/// The source and every file that it might include: conditions are not evaluated, and a name in a
/// #define counts, for `#include MACRO`. The compiler sees these files and no others, so a header
/// that this misses is a compile error and never a stale cache entry.
Program::Files collect_sources(const std::string& source, const ReadSource& read);

}  // namespace reside::detail
