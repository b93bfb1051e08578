// The module, and the exceptions that leave it.
#include <cstring>
#include <reside/communicator.hpp>
#include <reside/sparse_matrix.hpp>

#include "bindings.hpp"

namespace reside::python {
namespace {

/// A compiler's log can hold any bytes.
nb::object message_of(const std::exception& error) {
  return nb::steal(PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "replace"));
}

nb::object exception_class(const char* name) {
  return nb::module_::import_("reside._errors").attr(name);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto set = [](const char* name, const std::exception& error) {
    PyErr_SetObject(exception_class(name).ptr(), message_of(error).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const Fault& fault) {
    const nb::object raised = from_fault(fault);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  } catch (const ArgumentError& error) {
    PyErr_SetObject(error.wrong_type() ? PyExc_TypeError : PyExc_ValueError,
                    message_of(error).ptr());
  } catch (const RankError& error) {
    const nb::object raised = exception_class("RankError")(message_of(error), error.rank());
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  } catch (const CompileError& error) {
    set("CompileError", error);
  } catch (const Cancelled& error) {
    set("Cancelled", error);
  } catch (const Error& error) {
    set("Error", error);
  } catch (const sparse::Unsolved& error) {
    set("Error", error);
  }
}

const char* kind_name(Fault::Kind kind) {
  switch (kind) {
    case Fault::Kind::deadline: return "deadline";
    case Fault::Kind::divergence: return "divergence";
    case Fault::Kind::access: return "access";
    case Fault::Kind::usage: return "usage";
    case Fault::Kind::device: return "device";
    case Fault::Kind::assertion: return "assertion";
    case Fault::Kind::deadlock: return "deadlock";
    case Fault::Kind::stack_overflow: return "stack_overflow";
    case Fault::Kind::crash: break;
  }
  return "crash";
}

}  // namespace

nb::object from_fault(const Fault& fault) {
  return exception_class("Fault")(message_of(fault), kind_name(fault.kind()), fault.node(),
                                  fault.ticket(), fault.file(), fault.line());
}

}  // namespace reside::python

// NOLINTNEXTLINE(performance-unnecessary-value-param): nanobind declares it.
NB_MODULE(_native, module) {
  using namespace reside::python;
  nb::set_leak_warnings(false);  // A daemon thread's mesh outlasts the interpreter.
  nb::register_exception_translator(translate);
  module.attr("version") = RESIDE_VERSION;
  module.def("prefer_nvrtc", reside::prefer_nvrtc);
  module.def("load_array_routes", load_array_routes);
  bind_buffers(module);
  bind_devices(module);
  bind_programs(module);
  bind_pipes(module);
  bind_meshes(module);
  bind_tools(module);
  bind_ranks(module);
  bind_solver(module);
  bind_step(module);
  bind_language_model(module);
}
