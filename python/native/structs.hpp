// Structs, between Python and a program.
#pragma once

#include "values.hpp"

namespace reside::python {

/// From the tuple that reside/_structs.py makes of a structured dtype.
Type struct_type(const nb::tuple& description);

/// Writes a Python value as the struct, over zeros. Throws Misfit.
void write_struct(const StructLayout& layout, nb::handle given, std::byte* to);

}  // namespace reside::python
