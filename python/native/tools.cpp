// check and probe.
#include <reside/check.hpp>
#include <reside/probe.hpp>

#include "bindings.hpp"

namespace reside::python {
namespace {

/// Python may keep it after its trial has ended.
struct OpenTrial {
  Trial& get() const {
    if (trial == nullptr) throw Error("the trial has ended");
    return *trial;
  }

  nb::object run(std::string_view task, bool waits, bool concurrent, const nb::args& given,
                 const nb::kwargs& named) {
    Trial& current = get();
    const Interface interface = current.mesh().interface();
    const Arguments arguments(current.device(), interface.task(task), given, named, {},
                              Hold::buffers_only);
    try {
      return from_value(while_waiting([&] {
        return waits ? current.run(task, arguments.values())
                     : current.submit({.concurrent = concurrent}, task, arguments.values());
      }));
    } catch (const std::exception&) {
      throw;
    } catch (...) {
      // A finding, which must cross the caller's Python frames to reach `check`.
      finding = std::current_exception();
      trial = nullptr;
      PyErr_SetNone(nb::module_::import_("reside._errors").attr("TrialEnded").ptr());
      throw nb::python_error();
    }
  }

  Trial* trial;
  std::exception_ptr finding{};
};

void run_trial(const nb::callable& tasks, Trial& trial) {
  const nb::gil_scoped_acquire held;
  handle_signals();
  const nb::object object = nb::cast(OpenTrial{&trial});
  auto& open = nb::cast<OpenTrial&>(object);
  try {
    tasks(object);
  } catch (const nb::python_error&) {
    open.trial = nullptr;
    if (!open.finding) throw;
  }
  open.trial = nullptr;
  if (open.finding) std::rethrow_exception(open.finding);
}

const char* finding_name(Finding::Kind kind) {
  switch (kind) {
    case Finding::Kind::race: return "race";
    case Finding::Kind::unwritten_shared: return "unwritten_shared";
    case Finding::Kind::order: return "order";
    case Finding::Kind::devices: return "devices";
    case Finding::Kind::fault: break;
  }
  return "fault";
}

nb::object from_race(const std::optional<Finding::Race>& race) {
  if (!race) return nb::none();
  nb::list accesses;
  for (const Finding::Access& each : race->accesses)
    accesses.append(nb::make_tuple(each.ticket, each.node, each.thread, each.writes, each.atomic,
                                   each.file, each.line));
  return nb::make_tuple(race->place, race->array, race->index, race->missing, accesses);
}

nb::tuple run_check(const Program& program, const nb::callable& tasks, const std::string& device,
                    unsigned schedules, std::uint64_t seed, double deadline,
                    const nb::dict& constants, const std::vector<std::string>& any_order) {
  const CheckOptions options{device,   schedules, seed, to_constants(constants), Seconds(deadline),
                             any_order};
  const CheckReport report = without_gil(
      [&] { return check(program, [&](Trial& trial) { run_trial(tasks, trial); }, options); });
  nb::object finding = nb::none();
  if (const std::optional<Finding>& found = report.finding) {
    finding = nb::make_tuple(
        finding_name(found->kind), found->message, found->schedule, found->seed, found->ticket,
        found->fault ? from_fault(*found->fault) : nb::object(nb::none()), from_race(found->race));
  }
  return nb::make_tuple(finding, report.devices, report.nodes);
}

std::string run_probe(const std::string& device, const std::vector<std::string>& sections,
                      bool quick, std::optional<std::uint64_t> memory_bytes) {
  ProbeOptions options;
  options.device = device;
  options.sections = sections;
  options.quick = quick;
  options.memory_bytes = memory_bytes;
  options.progress = [](std::size_t /*done*/, std::size_t /*rows*/, std::string_view /*doing*/) {
    const nb::gil_scoped_acquire held;
    handle_signals();
  };
  return without_gil([&] { return probe(options).to_json(); });
}

}  // namespace

void bind_tools(nb::module_& module) {
  nb::class_<OpenTrial>(module, "Trial")
      .def("device_id", [](const OpenTrial& self) { return self.get().device().info().id; })
      .def("number", [](const OpenTrial& self) { return self.get().number(); })
      .def("drain", [](const OpenTrial& self) { self.get().drain(); })
      .def("run", &OpenTrial::run);
  module.def("check", run_check);
  module.def("probe", run_probe, "device"_a, "sections"_a, "quick"_a, "memory_bytes"_a.none());
}

}  // namespace reside::python
