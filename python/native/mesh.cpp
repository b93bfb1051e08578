// Meshes and tickets, and the order of a task with its arrays' streams.
#include "bindings.hpp"
#include "lingering.hpp"
#include "runtime/engine.hpp"

namespace reside::python {
namespace {

using detail::Engine;
using detail::Internals;
using Clock = std::chrono::steady_clock;

/// A task that ends this soon needs no wait in the stream, which would park its mesh.
constexpr Seconds kShortTask{50e-6};

/// How long after a task's end a stream that waited for it may still look busy.
constexpr std::chrono::microseconds kStreamLag{15};

/// Whether it has ended in any way. A fault is left for whoever asks for the result.
bool ends_within(const Ticket& ticket, Seconds timeout) {
  try {
    return ticket.wait_for(timeout);
  } catch (const Error&) {
    return true;
  }
}

struct Submitted {
  Ticket ticket;
  bool awaited_by_stream = false;
  std::optional<Value> result{};  ///< If the submit saw it.
};

/// The GIL guards it. Each call takes a share of the mesh, so another thread may close it
/// meanwhile.
class OpenMesh {
 public:
  OpenMesh(const Device& device, const Program& program, const nb::dict& given, double deadline)
      : device_(device) {
    const Constants constants = to_constants(given);
    mesh_ = without_gil(
        [&] { return std::make_shared<Mesh>(device.load(program, constants, Seconds(deadline))); });
  }
  ~OpenMesh() { close(); }
  OpenMesh(const OpenMesh&) = delete;
  OpenMesh& operator=(const OpenMesh&) = delete;

  bool closed() const { return !mesh_; }

  void close() {
    std::shared_ptr<Mesh> last = std::move(mesh_);
    if (born_ != fork_depth()) {
      // Its destructor would wait for threads that only the parent has.
      static auto& inherited = *new std::vector<std::shared_ptr<Mesh>>;
      inherited.push_back(std::move(last));
    }
    const NoGil released;
    last.reset();
  }

  void require_own_process() const {
    if (born_ == fork_depth()) return;
    throw Error(
        "a mesh can't be used after a fork. Start the process with multiprocessing's \"spawn\", "
        "and load the program there.");
  }

  std::shared_ptr<Mesh> get() const {
    require_own_process();
    if (!mesh_) throw Error("the mesh is closed");
    return mesh_;
  }

  template <class Call>
  auto noting_faults(const Call& call) const {
    try {
      return call();
    } catch (const Fault& fault) {
      raised_fault_ = fault.what();
      throw;
    }
  }

  /// Calls it on the mesh, without the GIL.
  template <class Call>
  auto use(const Call& call) const {
    return noting_faults([&] {
      std::shared_ptr<Mesh> share = get();
      const NoGil released;
      const std::shared_ptr<Mesh> mesh = std::move(share);
      return call(*mesh);
    });
  }

  Submitted submit(std::string_view task, const nb::args& given, TaskOptions options) {
    const std::shared_ptr<Engine> engine = Internals::engine(*get());
    Arguments arguments(device_, engine->interface().task(task), given);
    const std::vector<Stream>& streams = arguments.streams();
    // A task can follow only one stream, so the host waits for any others.
    for (std::size_t i = 1; i < streams.size(); ++i) await_stream(device_, streams[i]);

    const bool on_gpu = Internals::backend(device_).has_streams();
    std::optional<Submitted> submitted;
    const auto attempt = [&](Mesh& mesh) {
      if (!streams.empty() && is_busy(streams[0])) options.after_stream = streams[0];
      std::optional<Ticket> ticket = mesh.try_submit(options, task, arguments.values());
      if (!ticket) return;
      submitted = {std::move(*ticket)};
      arguments.let_go();
      if (streams.empty() || !on_gpu) return;
      // A busy stream means that the caller's kernels alternate with tasks, and want the room.
      if (!options.after_stream && ends_soon(*engine, *submitted)) return;
      submitted->awaited_by_stream = true;
      for (const Stream stream : streams) stream.wait(submitted->ticket);
    };
    for (use(attempt); !submitted; use(attempt)) await_room();
    // On the CPU, a framework's stream is the calling thread.
    if (!streams.empty() && !on_gpu)
      wait_interruptibly([&](Seconds slice) { return ends_within(submitted->ticket, slice); });
    return std::move(*submitted);
  }

  void launch(std::string_view task, const nb::args& given,
              std::optional<std::uintptr_t> chosen) const {
    const std::shared_ptr<Engine> engine = Internals::engine(*get());
    Arguments arguments(device_, engine->interface().task(task), given);
    const std::vector<Stream>& streams = arguments.streams();
    if (!chosen && streams.size() > 1)
      throw nb::value_error("the arrays have different current streams. Choose one with stream=");
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python has a stream's handle as an integer.
    const Stream stream(chosen            ? reinterpret_cast<void*>(*chosen)
                        : streams.empty() ? nullptr
                                          : streams[0].handle());
    use([&](Mesh& mesh) {
      mesh.launch(stream, task, arguments.values());
      arguments.let_go();
    });
  }

  /// The tasks so far, whatever their ends.
  void await_all() const {
    const std::shared_ptr<Engine> engine = Internals::engine(*get());
    auto pending = without_gil([&] { return engine->unretired(); });
    wait_interruptibly([&](Seconds slice) {
      for (const detail::Patience patience; pending.first < pending.second; ++pending.first) {
        if (!engine->await(pending.first, slice - patience.elapsed())) return false;
      }
      engine->settle();
      return true;
    });
  }

  void drain() const {
    await_all();
    use([](Mesh& mesh) { Internals::engine(mesh)->throw_if_faulted(); });
  }

  /// The same, but silent about a fault that the caller has had already.
  void finish() const {
    const std::string known = raised_fault_;
    try {
      drain();
    } catch (const Fault& fault) {
      if (fault.what() != known) throw;
    }
  }

  void note_end_of_stream_wait() { streams_clear_at_ = Clock::now() + kStreamLag; }

 private:
  bool ends_soon(Engine& engine, Submitted& submitted) {
    if (!lingering_.pays(engine.launches())) engine.park();
    try {
      if (!submitted.ticket.wait_for(kShortTask)) return false;
      submitted.result = submitted.ticket.wait();
    } catch (const Error&) {
      return false;
    }
    return true;
  }

  /// Without the lag, one wait in a stream would make every later task find it busy, and wait too.
  bool is_busy(Stream stream) const {
    while (Internals::backend(device_).is_busy(stream)) {
      if (Clock::now() >= streams_clear_at_.load()) return true;
    }
    return false;
  }

  void await_room() const {
    const std::shared_ptr<Engine> engine = Internals::engine(*get());
    wait_interruptibly([&](Seconds slice) {
      const auto [first, end] = engine->unretired();
      return end - first < detail::kQueueSlots || engine->await(first, slice);
    });
  }

  Device device_;
  std::shared_ptr<Mesh> mesh_;
  const unsigned born_ = fork_depth();
  Lingering lingering_;
  mutable std::string raised_fault_;
  std::atomic<Clock::time_point> streams_clear_at_{};
};

struct OpenTicket : Submitted {
  bool done_within(Seconds timeout) const {
    owner->require_own_process();
    return wait_interruptibly([&](Seconds slice) { return ends_within(ticket, slice); }, timeout);
  }

  nb::object wait(std::optional<double> timeout) const {
    if (timeout && !(*timeout >= 0)) throw nb::value_error("a timeout must be 0 or more seconds");
    if (result) return from_value(*result);
    owner->require_own_process();
    Value fetched;
    const auto fetch = [&](Seconds slice) {
      if (!ticket.wait_for(slice)) return false;
      fetched = ticket.wait();
      return true;
    };
    const Seconds limit = timeout ? Seconds(*timeout) : Seconds::max();
    if (!owner->noting_faults([&] { return wait_interruptibly(fetch, limit); })) {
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
                       std::optional<double> deadline) {
  TaskOptions options{.node = node};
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
  const std::span<std::byte> bytes = (*engine)->residency().view();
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
          "cancel",
          [](const OpenTicket& self) {
            self.owner->require_own_process();
            without_gil([&] { self.ticket.cancel(); });
          },
          "Skips the task, unless it has started.")
      .def("__repr__", [](const OpenTicket& self) {
        return "<reside.Ticket " + std::to_string(self.ticket.number()) + ">";
      });

  nb::class_<OpenMesh>(module, "Mesh")
      .def(nb::init<const Device&, const Program&, const nb::dict&, double>())
      .def("submit", submit_task, "task"_a, "arguments"_a, "node"_a = nb::none(),
           "after"_a = nb::none(), "deadline"_a = nb::none())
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
