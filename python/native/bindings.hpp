// The parts of the module reside._native, whose types are in reside/_native.pyi.
#pragma once

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "arguments.hpp"

namespace reside::python {

using namespace nb::literals;

void bind_buffers(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_meshes(nb::module_& module);
void bind_pipes(nb::module_& module);
void bind_tools(nb::module_& module);
void bind_ranks(nb::module_& module);
void bind_solver(nb::module_& module);
void bind_step(nb::module_& module);
void bind_language_model(nb::module_& module);

/// A reside.Fault.
nb::object from_fault(const Fault& fault);

/// Each task's signature, by name.
nb::dict signatures(const Interface& interface);

}  // namespace reside::python
