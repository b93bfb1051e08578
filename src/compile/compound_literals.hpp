// C's compound literals, for a compiler that knows only C++.
#pragma once

#include <string>

namespace reside::detail {

/// Turns each (T){ into mesh_rt_literal<T>{, and keeps every line where it is. An array literal
/// stays as it is, to be refused: in C++ it would not outlive its statement.
std::string rewrite_compound_literals(const std::string& source);

}  // namespace reside::detail
