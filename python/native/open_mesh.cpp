#include "open_mesh.hpp"

#include <fmt/format.h>

namespace reside::python {
namespace {

/// A task that ends this soon needs no wait in the stream, which would park its mesh.
constexpr Seconds kShortTask{50e-6};

template <class T>
std::optional<T> option(const nb::kwargs& named, const char* name, const char* kind) {
  const nb::handle given = PyDict_GetItemString(named.ptr(), name);
  if (!given.is_valid() || given.is_none()) return std::nullopt;
  if (T value{}; nb::try_cast(given, value)) return value;
  throw nb::type_error(
      fmt::format("the option {} must be {}, not {}", name, kind, nb::repr(given).c_str()).c_str());
}

TaskOptions options_from(const nb::kwargs& named) {
  TaskOptions options;
  if (named.size() == 0) return options;
  options.node = option<unsigned>(named, "node", "a node's index");
  options.concurrent = option<bool>(named, "concurrent", "a bool").value_or(false);
  if (const auto seconds = option<double>(named, "deadline", "a number of seconds"))
    options.deadline = Seconds(*seconds);
  const auto follow = [&](nb::handle earlier) {
    if (!nb::isinstance<OpenTicket>(earlier)) throw nb::type_error("after takes only tickets");
    options.after.push_back(nb::cast<const OpenTicket&>(earlier).ticket);
  };
  const nb::object after = named.get("after", nb::none());
  if (nb::isinstance<OpenTicket>(after)) {
    follow(after);
  } else if (!after.is_none()) {
    for (const nb::handle earlier : after) follow(earlier);
  }
  return options;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
OpenMesh::~OpenMesh() {
  const nb::error_scope pending_exception;
  if (is_finalizing()) close();
  if (closed()) return;
  std::exception_ptr interruption;
  {
    const Waiting waiting(&interruption);
    mesh_.reset();
  }
  try {
    if (interruption) std::rethrow_exception(interruption);
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("the wait for the tasks of a reside.Mesh");
  }
}

void OpenMesh::upgrade(const Program* program, const nb::dict& given) {
  const Constants constants = to_constants(given);
  use([&](Mesh& mesh) {
    program != nullptr ? mesh.upgrade(*program, constants) : mesh.upgrade(constants);
  });
  interface_ = std::make_shared<Interface>(get()->interface());
}

void OpenMesh::rollback() {
  use([](Mesh& mesh) { mesh.rollback(); });
  interface_ = std::make_shared<Interface>(get()->interface());
}

Submitted OpenMesh::submit(std::string_view task, const nb::args& given, const nb::kwargs& named) {
  const std::shared_ptr<const Interface> tasks = interface();
  Arguments arguments(device_, tasks->task(task), given, named,
                      {"node", "after", "deadline", "concurrent"}, Hold::array);
  TaskOptions options = options_from(named);
  const std::vector<Stream>& streams = arguments.streams();
  return use([&](Mesh& mesh) {
    // A task can follow only one stream, so the host waits for any others.
    for (std::size_t i = 1; i < streams.size(); ++i) device_.wait(streams[i]);
    if (!streams.empty() && is_busy(streams[0])) options.after_stream = streams[0];
    Submitted submitted{mesh.submit(options, task, arguments.values())};
    arguments.let_go();
    // No stream protects an array in host memory from the caller's next line, so the call waits. It
    // also raises a fault that may have left the array half written.
    if (arguments.writes_host_array()) {
      submitted.result = submitted.ticket.wait();
    } else if (arguments.has_host_array()) {
      submitted.ticket.status(Seconds::max());
    } else if (!streams.empty() && (options.after_stream || !ends_soon(mesh, submitted))) {
      // A busy stream means that the caller's kernels alternate with tasks, and want the room.
      submitted.awaited_by_stream = true;
      for (const Stream stream : streams) stream.wait(submitted.ticket);
    }
    return submitted;
  });
}

void OpenMesh::launch(std::string_view task, const nb::args& given, const nb::kwargs& named) const {
  const std::shared_ptr<const Interface> tasks = interface();
  Arguments arguments(device_, tasks->task(task), given, named, {"stream"}, Hold::storage);
  const auto chosen = option<std::uintptr_t>(named, "stream", "a stream's handle");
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

Service OpenMesh::start(std::optional<double> hz, std::string_view task, const nb::tuple& given,
                        const nb::dict& named) const {
  const std::shared_ptr<const Interface> tasks = interface();
  Arguments arguments(device_, tasks->task(task), nb::borrow<nb::args>(given),
                      nb::borrow<nb::kwargs>(named), {}, Hold::storage);
  return use([&](Mesh& mesh) {
    for (const Stream stream : arguments.streams()) device_.wait(stream);
    Service service =
        hz ? mesh.repeat(*hz, task, arguments.values()) : mesh.serve(task, arguments.values());
    arguments.let_go();
    return service;
  });
}

bool OpenMesh::ends_soon(Mesh& mesh, Submitted& submitted) {
  if (!lingering_.pays(mesh.launches())) mesh.park();
  if (submitted.ticket.status(kShortTask) != Ticket::Status::done) return false;
  submitted.result = submitted.ticket.wait();
  return true;
}

/// Without the lag, one wait in a stream would make every later task find it busy, and wait too.
bool OpenMesh::is_busy(Stream stream) const {
  while (device_.is_busy(stream)) {
    if (Clock::now() >= streams_clear_at_.load()) return true;
  }
  return false;
}

}  // namespace reside::python
