// What the library's own parts, such as `check`, may do beyond the public API.
#pragma once

#include "runtime/mesh_core.hpp"

namespace reside::detail {

struct Internals {
  static Mesh load(const Device& device, const Program& program, const Constants& constants,
                   Seconds deadline, const MeshMode& mode);

  /// Also those with no name.
  static std::array<u64, kCounters> counters(const Mesh& mesh) {
    return mesh.core_->residency().counters();
  }

  /// Null for a number.
  static const RawBuffer* buffer(const Argument& argument) { return argument.buffer_; }
};

}  // namespace reside::detail
