// A mesh as Python calls it, and the order of a task with its arrays' streams.
#pragma once

#include "arguments.hpp"
#include "lingering.hpp"

namespace reside::python {

using Clock = std::chrono::steady_clock;

/// How long after a task's end a stream that waited for it may still look busy.
constexpr std::chrono::microseconds kStreamLag{15};

struct Submitted {
  Ticket ticket;
  bool awaited_by_stream = false;
  std::optional<Value> result{};  ///< If the submit saw it.
};

/// The GIL guards it. Each call takes a share of the mesh, so another thread may close it
/// meanwhile.
class OpenMesh {
 public:
  OpenMesh(const Device& device, Mesh mesh)
      : device_(device),
        mesh_(std::make_shared<Mesh>(std::move(mesh))),
        interface_(std::make_shared<Interface>(mesh_->interface())) {}
  OpenMesh(const Device& device, const Program& program, const nb::dict& given, double deadline)
      : OpenMesh(device, while_waiting([&, constants = to_constants(given)] {
                   return device.load(program, constants, Seconds(deadline));
                 })) {}
  OpenMesh(const OpenMesh&) = delete;
  OpenMesh& operator=(const OpenMesh&) = delete;

  /// A mesh that has become garbage still runs its tasks, unless Ctrl-C or the interpreter's exit
  /// says otherwise.
  ~OpenMesh();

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
    const Waiting waiting;
    const std::shared_ptr<Mesh> mesh = std::move(share);
    return call(*mesh);
  }

  void upgrade(const Program* program, const nb::dict& given);
  void rollback();
  Submitted submit(std::string_view task, const nb::args& given, const nb::kwargs& named);
  void launch(std::string_view task, const nb::args& given, const nb::kwargs& named) const;

  /// It serves its first argument unless it has a rate.
  Service start(std::optional<double> hz, std::string_view task, const nb::tuple& given,
                const nb::dict& named) const;

  void note_end_of_stream_wait() { streams_clear_at_ = Clock::now() + kStreamLag; }

 private:
  /// Another thread may upgrade the mesh while a call reads its arguments.
  std::shared_ptr<const Interface> interface() const {
    if (!mesh_) throw Error("the mesh is closed");
    return interface_;
  }

  bool ends_soon(Mesh& mesh, Submitted& submitted);
  bool is_busy(Stream stream) const;

  Device device_;
  std::shared_ptr<Mesh> mesh_;
  std::shared_ptr<const Interface> interface_;
  Lingering lingering_;
  std::atomic<Clock::time_point> streams_clear_at_{};
};

struct OpenTicket : Submitted {
  OpenMesh* owner;
  nb::object keeps_owner;
};

}  // namespace reside::python
