// Programs and their manifests.
#include <nanobind/stl/array.h>

#include "bindings.hpp"

namespace reside::python {

nb::dict signatures(const Interface& interface) {
  nb::dict all;
  for (const Interface::Task& task : interface.tasks) all[task.name.c_str()] = to_string(task);
  return all;
}

void bind_programs(nb::module_& module) {
  nb::class_<Manifest>(module, "Manifest")
      .def_rw("name", &Manifest::name)
      .def_rw("nodes", &Manifest::nodes, nb::arg().none())
      .def_rw("warps", &Manifest::warps)
      .def_rw("view_bytes", &Manifest::view_bytes)
      .def_rw("shared_bytes", &Manifest::shared_bytes)
      .def_rw("kept_bytes", &Manifest::kept_bytes)
      .def_rw("scratch_bytes", &Manifest::scratch_bytes)
      .def_rw("param", &Manifest::param)
      .def_rw("counters", &Manifest::counters)
      .def("set_ftz",
           [](Manifest& manifest, bool ftz) {
             manifest.floats = ftz ? Manifest::Floats::ftz : Manifest::Floats::ieee;
           })
      .def("add_constants", [](Manifest& manifest, const nb::dict& constants) {
        for (const auto& [name, value] : to_constants(constants)) manifest.constants[name] = value;
      });

  nb::class_<Program>(module, "Program")
      .def_static("open",
                  [](const nb::bytes& folder) {
                    return Program::open(std::string(folder.c_str(), folder.size()));
                  })
      .def_static("from_source",
                  [](const std::string& file, const std::string& source) {
                    return Program::from_files("program", {{file, source}});
                  })
      .def_prop_ro("manifest", [](Program& program) -> Manifest& { return program.manifest(); })
      .def("set_debugging",
           [](Program& program, bool debug, bool trace) {
             program.debugging() = {.debug = debug, .trace = trace};
           })
      .def("build", [](const Program& program, std::string_view target, const nb::dict& given) {
        const Constants constants = to_constants(given);
        return signatures(without_gil([&] { return program.build(target, constants); }));
      });
}

}  // namespace reside::python
