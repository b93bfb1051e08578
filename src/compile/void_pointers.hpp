// Lets a C++ compiler convert a C program's `void *` with no cast.
#pragma once

#include <reside/compile.hpp>

namespace reside::detail {

/// Finds each variable, parameter or member that is declared as `void *NAME`. Where one is
/// assigned, returned or passed to a function of the program, as it stands, this puts
/// mesh_rt_convertible around it. That changes nothing of another type, so scopes don't matter.
/// Lines stay as they are.
void rewrite_void_pointers(Program::Files& files);

}  // namespace reside::detail
