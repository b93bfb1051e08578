// Meshes and tickets.
#include <nanobind/stl/map.h>

#include <reside/frames.hpp>

#include "bindings.hpp"
#include "open_mesh.hpp"

namespace reside::python {
namespace {

nb::object wait_for_result(const OpenTicket& self, std::optional<double> timeout) {
  if (timeout && !(*timeout >= 0)) throw nb::value_error("a timeout must be 0 or more seconds");
  if (self.result) return from_value(*self.result);
  const std::optional<Value> result = while_waiting([&]() -> std::optional<Value> {
    if (timeout && !self.ticket.wait_for(Seconds(*timeout))) return std::nullopt;
    return self.ticket.wait();
  });
  if (!result) {
    PyErr_Format(PyExc_TimeoutError, "ticket %llu has not ended",
                 static_cast<unsigned long long>(self.ticket.number()));
    throw nb::python_error();
  }
  if (self.awaited_by_stream) self.owner->note_end_of_stream_wait();
  return from_value(*result);
}

bool is_done(const OpenTicket& self) {
  return without_gil([&] { return self.ticket.status(); }) != Ticket::Status::pending;
}

bool next_frame(const OpenTicket& self,
                const nb::ndarray<std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>& frame,
                std::size_t offset) {
  const MeshView view = self.owner->get()->view();
  return while_waiting([&] {
    return take_frame(view, self.ticket,
                      std::as_writable_bytes(std::span(frame.data(), frame.size())), offset);
  });
}

OpenTicket submit_task(nb::pointer_and_handle<OpenMesh> self, std::string_view task,
                       const nb::args& given, const nb::kwargs& named) {
  return {self.p->submit(task, given, named), self.p, nb::borrow(self.h)};
}

nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>> view_of(const OpenMesh& mesh) {
  auto* view = new MeshView(mesh.get()->view());
  const nb::capsule owner(view, [](void* kept) noexcept { delete static_cast<MeshView*>(kept); });
  return {view->bytes().data(), {view->bytes().size()}, owner};
}

nb::dict counters_of(const OpenMesh& open) {
  nb::dict counters;
  for (const auto& [name, count] : open.use([](Mesh& mesh) { return mesh.counters(); }))
    counters[name.c_str()] = count;
  return counters;
}

nb::bytes as_bytes(const std::string& bytes) { return nb::bytes(bytes.data(), bytes.size()); }

nb::list load_connected(const Device& device, const std::vector<Program>& programs,
                        const NamedPipes& pipes, double deadline) {
  nb::list all;
  for (Mesh& mesh :
       while_waiting([&] { return device.load_connected(programs, pipes, Seconds(deadline)); }))
    all.append(nb::cast(new OpenMesh(device, std::move(mesh)), nb::rv_policy::take_ownership));
  return all;
}

nb::bytes send_request(const OpenMesh& open, const nb::bytes& bytes) {
  const std::string_view text(bytes.c_str(), bytes.size());
  return as_bytes(open.use([&](Mesh& mesh) { return mesh.request(text); }));
}

nb::list run_jobs(const OpenMesh& open, std::uint64_t first, std::size_t count) {
  nb::list all;
  for (const JobResult& job : open.use([&](Mesh& mesh) { return mesh.run_jobs(first, count); }))
    all.append(nb::make_tuple(job.item, job.result, job.attempts, job.failed, as_bytes(job.record),
                              as_bytes(job.payload)));
  return all;
}

template <auto kMethod>
auto call_method(const OpenMesh& open) {
  return open.use([](Mesh& mesh) { return (mesh.*kMethod)(); });
}

template <auto kMethod>
void set_seconds(const OpenMesh& open, double seconds) {
  (*open.get().*kMethod)(Seconds(seconds));
}

}  // namespace

void bind_meshes(nb::module_& module) {
  nb::class_<OpenTicket> ticket(module, "Ticket",
                                "A task's number, and the handle to wait on. It keeps its mesh.");
  ticket.attr("__module__") = "reside";
  ticket.def_prop_ro("number", [](const OpenTicket& self) { return self.ticket.number(); })
      .def("wait", wait_for_result, "timeout"_a = nb::none(),
           "Returns the task's result, or raises Fault, Cancelled or TimeoutError.")
      .def("_take_frame", next_frame)
      .def("done", is_done, "Whether the task has ended, in any way.")
      .def(
          "cancel", [](const OpenTicket& self) { without_gil([&] { self.ticket.cancel(); }); },
          "Skips the task, unless it has started.")
      .def("__repr__", [](const OpenTicket& self) {
        return "<reside.Ticket " + std::to_string(self.ticket.number()) + ">";
      });

  nb::class_<OpenMesh>(module, "Mesh")
      .def(nb::init<const Device&, const Program&, const nb::dict&, double>())
      .def("submit", submit_task)
      .def("launch", &OpenMesh::launch)
      .def("upgrade", &OpenMesh::upgrade, "program"_a.none(), "constants"_a)
      .def("rollback", &OpenMesh::rollback)
      .def("start", &OpenMesh::start, nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::keep_alive<0, 1>())
      .def(
          "follow_policy",
          [](const OpenMesh& open) { return open.use([](Mesh& mesh) { return mesh.repeat(); }); },
          nb::keep_alive<0, 1>())
      .def_static("load_connected", load_connected)
      .def("request", send_request)
      .def("run_jobs", run_jobs)
      .def("drain", call_method<&Mesh::drain>)
      .def("finish", call_method<&Mesh::finish>)
      .def("cancel", call_method<&Mesh::cancel>)
      .def("reset", call_method<&Mesh::reset>)
      .def("park", call_method<&Mesh::park>)
      .def("nodes", call_method<&Mesh::nodes>)
      .def("trace", call_method<&Mesh::trace>)
      .def("set_deadline", set_seconds<&Mesh::set_deadline>)
      .def("set_park_delay", set_seconds<&Mesh::set_park_delay>)
      .def("view", view_of)
      .def("counters", counters_of)
      .def("signatures", [](const OpenMesh& open) { return signatures(open.get()->interface()); })
      .def("close", &OpenMesh::close)
      .def("closed", &OpenMesh::closed);
}

}  // namespace reside::python
