// Meshes and tickets.
#include "bindings.hpp"
#include "open_mesh.hpp"

namespace reside::python {
namespace {

struct OpenTicket : Submitted {
  bool done_within(Seconds timeout) const {
    return wait_interruptibly([&](Seconds slice) { return ends_within(ticket, slice); }, timeout);
  }

  nb::object wait(std::optional<double> timeout) const {
    if (timeout && !(*timeout >= 0)) throw nb::value_error("a timeout must be 0 or more seconds");
    if (result) return from_value(*result);
    Value fetched;
    const auto fetch = [&](Seconds slice) {
      if (!ticket.wait_for(slice)) return false;
      fetched = ticket.wait();
      return true;
    };
    const Seconds limit = timeout ? Seconds(*timeout) : Seconds::max();
    if (!wait_interruptibly(fetch, limit)) {
      PyErr_Format(PyExc_TimeoutError, "ticket %llu has not ended",
                   static_cast<unsigned long long>(ticket.number()));
      throw nb::python_error();
    }
    if (awaited_by_stream) owner->note_end_of_stream_wait();
    return from_value(fetched);
  }

  OpenMesh* owner;
  nb::object keeps_owner;
};

OpenTicket submit_task(nb::pointer_and_handle<OpenMesh> self, std::string_view task,
                       const nb::args& arguments, std::optional<unsigned> node, nb::handle after,
                       std::optional<double> deadline, bool concurrent) {
  TaskOptions options{.node = node, .concurrent = concurrent};
  if (deadline) options.deadline = Seconds(*deadline);
  const auto follow = [&](nb::handle earlier) {
    if (!nb::isinstance<OpenTicket>(earlier)) throw nb::type_error("after takes only tickets");
    options.after.push_back(nb::cast<const OpenTicket&>(earlier).ticket);
  };
  if (nb::isinstance<OpenTicket>(after)) {
    follow(after);
  } else if (!after.is_none()) {
    for (const nb::handle earlier : after) follow(earlier);
  }
  return {self.p->submit(task, arguments, std::move(options)), self.p, nb::borrow(self.h)};
}

/// The array keeps the version that owns its bytes, so it stays valid whatever the mesh does.
nb::ndarray<nb::numpy, std::uint8_t, nb::ndim<1>> view_of(const OpenMesh& mesh) {
  using Share = std::shared_ptr<Engine>;
  auto* engine = new Share(Internals::engine(*mesh.get()));
  const nb::capsule owner(engine, [](void* share) noexcept { delete static_cast<Share*>(share); });
  const std::span<std::byte> bytes = (*engine)->loaded().view();
  return {bytes.data(), {bytes.size()}, owner};
}

nb::dict counters_of(const OpenMesh& open) {
  nb::dict counters;
  for (const auto& [name, count] : open.use([](Mesh& mesh) { return mesh.counters(); }))
    counters[name.c_str()] = count;
  return counters;
}

void upgrade_mesh(const OpenMesh& open, const Program* program, const nb::dict& given) {
  const Constants constants = to_constants(given);
  open.await_all();
  open.use([&](Mesh& mesh) {
    program != nullptr ? mesh.upgrade(*program, constants) : mesh.upgrade(constants);
  });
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
      .def("wait", &OpenTicket::wait, "timeout"_a = nb::none(),
           "Returns the task's result, or raises Fault, Cancelled or TimeoutError.")
      .def(
          "done", [](const OpenTicket& self) { return self.done_within(Seconds::zero()); },
          "Whether the task has ended, in any way.")
      .def(
          "cancel", [](const OpenTicket& self) { without_gil([&] { self.ticket.cancel(); }); },
          "Skips the task, unless it has started.")
      .def("__repr__", [](const OpenTicket& self) {
        return "<reside.Ticket " + std::to_string(self.ticket.number()) + ">";
      });

  nb::class_<OpenMesh>(module, "Mesh")
      .def(nb::init<const Device&, const Program&, const nb::dict&, double>())
      .def("submit", submit_task, "task"_a, "arguments"_a, "node"_a = nb::none(),
           "after"_a = nb::none(), "deadline"_a = nb::none(), "concurrent"_a = false)
      .def("launch", &OpenMesh::launch, "task"_a, "arguments"_a, "stream"_a = nb::none())
      .def("drain", &OpenMesh::drain)
      .def("finish", &OpenMesh::finish)
      .def("upgrade", upgrade_mesh, "program"_a.none(), "constants"_a)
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
