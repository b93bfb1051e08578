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

}  // namespace reside::python
