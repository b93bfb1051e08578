// Numbers and element types, between Python and a program.
#pragma once

#include <nanobind/ndarray.h>

#include <reside/value.hpp>

#include "interpreter.hpp"

namespace reside::python {

/// What is wrong with an argument. The caller says which argument it is.
struct Misfit {
  PyObject* exception;
  std::string problem;  ///< Such as "is misaligned".
};

/// Throws Misfit unless it is a number that the type can hold.
Value number_for(const Type& parameter, nb::handle given);

/// Takes NumPy's scalars too. Empty for anything else, and for an integer beyond 64 bits.
std::optional<Value> to_value(nb::handle number);
nb::object from_value(const Value& value);
Constants to_constants(const nb::dict& constants);

/// Scalar::other for a type that programs don't have.
Scalar scalar_of(nb::dlpack::dtype dtype);
nb::dlpack::dtype dtype_of(Scalar scalar);
Scalar scalar_named(std::string_view numpy_name);
std::string numpy_name(Scalar scalar);
std::string numpy_name(nb::dlpack::dtype dtype);

}  // namespace reside::python
