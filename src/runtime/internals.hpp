// What the library's own parts and its tests may do beyond the public API.
#pragma once

#include "compile/build.hpp"
#include "runtime/links.hpp"
#include "runtime/memory_wait.hpp"
#include "runtime/pipe_state.hpp"

namespace reside::detail {

struct MeshMode {
  bool launch_per_task = false;

  /// Keeps each launch short: it takes only tasks that can start at once, and only for a while.
  bool watchdog = false;

  u64 init_ticket = 0;  ///< The first submitted task has the next.
  std::shared_ptr<CpuHooks> hooks{};
  std::shared_ptr<Links> links{};  ///< If null, a load makes those of a program by itself.
};

struct Internals {
  static Mesh load(const Device& device, const Program& program, const Constants& constants,
                   Seconds deadline, const MeshMode& mode);

  static Device device_over(Backend& backend) { return Device(backend); }
  static Backend& backend(const Device& device) { return *device.backend_; }

  /// The mesh's present version.
  static std::shared_ptr<Engine> engine(const Mesh& mesh);

  /// Also those with no name.
  static std::array<u64, kCounters> counters(const Mesh& mesh);

  /// Null unless it is a pipe.
  static const RawPipe* pipe(const Argument& argument) { return argument.pipe_; }
  static PipeState& state(const RawPipe& pipe) { return *pipe.state_; }

  /// Null unless it is a struct.
  static const StructLayout* layout(const Argument& argument) { return argument.layout_; }
  static const void* struct_bytes(const Argument& argument) { return argument.bytes_; }

  static const Value& value(const Argument& argument) { return argument.value_; }
  static const std::shared_ptr<Storage>& storage(const RawBuffer& buffer) {
    return buffer.storage_;
  }
};

template <class Visit>
void Request::each_buffer(const Visit& visit) const {
  for (const Argument& argument : arguments) {
    if (const RawBuffer* buffer = argument.buffer()) visit(Internals::storage(*buffer));
    if (const RawPipe* pipe = Internals::pipe(argument))
      visit(Internals::storage(Internals::state(*pipe).memory()));
  }
  if (service != nullptr) visit(Internals::storage(*service));
  if (workspace) visit(Internals::storage(*workspace));
}

/// What a mesh of this shape is compiled for.
Target target_for(const Backend& backend, const Manifest& manifest);

/// For a forked child that uses a mesh of its parent.
[[noreturn]] void refuse_inherited_mesh();

/// Such as `task "relax" (ticket 41)`.
std::string task_subject(const std::string& task, u64 ticket);

}  // namespace reside::detail
