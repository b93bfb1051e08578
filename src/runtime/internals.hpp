// What the library's own parts and its tests may do beyond the public API.
#pragma once

#include "compile/build.hpp"
#include "runtime/memory_wait.hpp"

namespace reside::detail {

struct MeshMode {
  bool launch_per_task = false;

  /// Keeps each launch short: it takes only tasks that can start at once, and only for a while.
  bool watchdog = false;

  u64 init_ticket = 0;  ///< The first submitted task has the next.
  std::shared_ptr<CpuHooks> hooks{};
};

struct Internals {
  static Mesh load(const Device& device, const Program& program, const Constants& constants,
                   Seconds deadline, const MeshMode& mode);

  static Device device_over(Backend& backend) { return Device(backend); }
  static Backend& backend(const Device& device) { return *device.backend_; }

  /// The mesh's present version.
  static std::shared_ptr<Engine> engine(const Mesh& mesh);

  /// Returns nothing, and queues nothing, if Mesh::submit would block for longer than `timeout`.
  /// Another try with the same `wait` keeps its place in line.
  static std::optional<Ticket> submit_within(Mesh& mesh, const TaskOptions& options,
                                             std::string_view task,
                                             std::span<const Argument> arguments, Seconds timeout,
                                             MemoryWait& wait);

  /// What Mesh::drain does after its wait.
  static void finish_drain(Mesh& mesh);

  /// The version that runs the ticket's task.
  static Engine& engine(const Ticket& ticket) { return *ticket.engine_; }

  static RawBuffer buffer_over(std::shared_ptr<Storage> storage, Type element, std::size_t size) {
    return {std::move(storage), element, size};
  }

  /// Also those with no name.
  static std::array<u64, kCounters> counters(const Mesh& mesh);

  /// Null for a number.
  static const RawBuffer* buffer(const Argument& argument) { return argument.buffer_; }
  static const Value& value(const Argument& argument) { return argument.value_; }
  static const std::shared_ptr<Storage>& storage(const RawBuffer& buffer) {
    return buffer.storage_;
  }
};

/// What a mesh of this shape is compiled for.
Target target_for(const Backend& backend, const Manifest& manifest);

/// For a forked child that uses a mesh of its parent.
[[noreturn]] void refuse_inherited_mesh();

/// Such as `task "relax" (ticket 41)`.
std::string task_subject(const std::string& task, u64 ticket);

}  // namespace reside::detail
