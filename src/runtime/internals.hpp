// What the library's own parts and its tests may do beyond the public API.
#pragma once

#include "backend/backend.hpp"
#include "compile/build.hpp"

namespace reside::detail {

struct MeshMode {
  bool launch_per_task = false;

  /// Keeps each launch short: it takes only tasks that can start at once, and only for a while.
  bool watchdog = false;

  /// Takes turns with other meshes, even where they would fit together.
  bool exclusive = false;

  u64 init_ticket = 0;  ///< The first submitted task has the next.
  std::shared_ptr<Examination> examination{};
};

struct Internals {
  static Mesh load(const Device& device, const Program& program, const Constants& constants,
                   Seconds deadline, const MeshMode& mode);

  static Backend& backend(const Device& device) { return *device.backend_; }

  /// The mesh's present version.
  static std::shared_ptr<Engine> engine(const Mesh& mesh);

  static RawBuffer buffer_over(std::shared_ptr<Memory> memory, Type element, std::size_t size) {
    return {std::move(memory), element, size};
  }

  /// Also those with no name.
  static std::array<u64, kCounters> counters(const Mesh& mesh);

  /// Null for a number.
  static const RawBuffer* buffer(const Argument& argument) { return argument.buffer_; }
  static const Value& value(const Argument& argument) { return argument.value_; }
  static const std::shared_ptr<Memory>& memory(const RawBuffer& buffer) { return buffer.memory_; }
};

/// What a mesh of this shape is compiled for.
Target target_for(const Backend& backend, const Manifest& manifest);

/// Such as `task "relax" (ticket 41)`.
std::string task_subject(const std::string& task, u64 ticket);

}  // namespace reside::detail
