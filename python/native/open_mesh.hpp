// A mesh as Python calls it, and the order of a task with its arrays' streams.
#pragma once

#include "arguments.hpp"
#include "lingering.hpp"
#include "runtime/engine.hpp"

namespace reside::python {

using detail::Engine;
using detail::Internals;
using Clock = std::chrono::steady_clock;

/// A task that ends this soon needs no wait in the stream, which would park its mesh.
constexpr Seconds kShortTask{50e-6};

/// How long after a task's end a stream that waited for it may still look busy.
constexpr std::chrono::microseconds kStreamLag{15};

/// Whether it has ended in any way. A fault is left for whoever asks for the result.
inline bool ends_within(const Ticket& ticket, Seconds timeout) {
  Engine& engine = Internals::engine(ticket);
  if (!engine.await(ticket.number(), timeout)) return false;
  engine.settle();
  return true;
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
  OpenMesh(const OpenMesh&) = delete;
  OpenMesh& operator=(const OpenMesh&) = delete;

  /// A mesh that has become garbage still runs its tasks, unless Ctrl-C or the interpreter's exit
  /// says otherwise.
  // NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out.
  ~OpenMesh() {
    const nb::error_scope pending_exception;
    try {
      if (mesh_ && !is_finalizing()) await_all(false);
    } catch (nb::python_error& error) {
      error.discard_as_unraisable("the wait for the tasks of a reside.Mesh");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the mesh is a parent process's.
    }
    close();
  }

  bool closed() const { return !mesh_; }

  void close() {
    std::shared_ptr<Mesh> share = std::move(mesh_);
    const NoGil released;
    if (const std::shared_ptr<Mesh> mesh = std::move(share)) mesh->close();
  }

  std::shared_ptr<Mesh> get() const {
    if (!mesh_) throw Error("the mesh is closed");
    return mesh_;
  }

  /// Calls it on the mesh, without the GIL.
  template <class Call>
  auto use(const Call& call) const {
    std::shared_ptr<Mesh> share = get();
    const NoGil released;
    const std::shared_ptr<Mesh> mesh = std::move(share);
    return call(*mesh);
  }

  Submitted submit(std::string_view task, const nb::args& given, TaskOptions options) {
    const std::shared_ptr<Engine> engine = Internals::engine(*get());
    Arguments arguments(device_, engine->interface().task(task), given);
    const std::vector<Stream>& streams = arguments.streams();
    // A task can follow only one stream, so the host waits for any others.
    for (std::size_t i = 1; i < streams.size(); ++i) await_stream(device_, streams[i]);

    std::optional<Submitted> submitted;
    detail::MemoryWait wait;
    const auto attempt = [&](Mesh& mesh) {
      if (!streams.empty() && is_busy(streams[0])) options.after_stream = streams[0];
      std::optional<Ticket> ticket =
          Internals::submit_within(mesh, options, task, arguments.values(), kSignalSlice, wait);
      if (!ticket) return;
      submitted = {std::move(*ticket)};
      arguments.let_go();
      if (streams.empty() || arguments.has_host_array()) return;
      // A busy stream means that the caller's kernels alternate with tasks, and want the room.
      if (!options.after_stream && ends_soon(*engine, *submitted)) return;
      submitted->awaited_by_stream = true;
      for (const Stream stream : streams) stream.wait(submitted->ticket);
    };
    for (use(attempt); !submitted; use(attempt)) handle_signals();
    if (arguments.has_host_array())
      await_for_host(submitted->ticket, arguments.writes_host_array());
    return std::move(*submitted);
  }

  void launch(std::string_view task, const nb::args& given,
              std::optional<std::uintptr_t> chosen) const {
    const std::shared_ptr<Engine> engine = Internals::engine(*get());
    Arguments arguments(device_, engine->interface().task(task), given, Hold::storage);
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
  void await_all(bool with_launches = true) const {
    const std::shared_ptr<Engine> engine = Internals::engine(*get());
    Engine::Backlog backlog = without_gil([&] { return engine->backlog(); });
    if (!with_launches) backlog.lone_launch = 0;
    wait_interruptibly([&](Seconds slice) { return engine->drain(backlog, slice); });
  }

  void drain() const {
    await_all();
    use([](Mesh& mesh) { Internals::finish_drain(mesh); });
  }

  /// The same, but silent about a fault that the caller has had already.
  void finish() const {
    await_all();
    use([](Mesh& mesh) { Internals::engine(mesh)->throw_unseen_fault(); });
  }

  void note_end_of_stream_wait() { streams_clear_at_ = Clock::now() + kStreamLag; }

 private:
  /// No stream protects an array in host memory from the caller's next line, so the call waits. It
  /// also raises a fault that may have left the array half written.
  static void await_for_host(const Ticket& ticket, bool writes) {
    wait_interruptibly([&](Seconds slice) {
      return writes ? ticket.wait_for(slice) : ends_within(ticket, slice);
    });
  }

  bool ends_soon(Engine& engine, Submitted& submitted) {
    if (!lingering_.pays(engine.launches())) engine.park();
    const Ticket& ticket = submitted.ticket;
    Engine& runner = Internals::engine(ticket);
    if (!runner.await(ticket.number(), kShortTask) || runner.state().halted()) return false;
    try {
      submitted.result = ticket.wait();
    } catch (const Cancelled&) {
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

  Device device_;
  std::shared_ptr<Mesh> mesh_;
  Lingering lingering_;
  std::atomic<Clock::time_point> streams_clear_at_{};
};

}  // namespace reside::python
