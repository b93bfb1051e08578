// A task that a caller wants to submit, checked against the program's signature.
#pragma once

#include "runtime/storage.hpp"

namespace reside::detail {

constexpr u32 kMaxBuffers = kArgumentWords / 2;

/// Throws Error unless it is above 0.
u64 deadline_in_ns(Seconds deadline);

/// The most that any of a program's tasks takes.
struct ArgumentNeeds {
  explicit ArgumentNeeds(const Interface& interface);

  u32 buffers = 0;
  bool extra_words = false;
  bool workspace = false;
};

/// It refers to the caller's name, arguments and options.
struct Request {
  struct Buffer {
    Region* region;
    Usage usage;
  };

  Request(const TaskOptions& task_options, std::string_view task_name,
          std::span<const Argument> task_arguments)
      : options(&task_options), name(task_name), arguments(task_arguments) {}

  /// Fills in the rest, for a mesh of this many nodes. Throws an Error that says what doesn't fit.
  void pack(const Interface::Task& for_task, const Backend& backend, unsigned nodes);

  /// Those that have any bytes.
  std::span<const Buffer> buffers() const { return std::span(all_buffers).first(buffer_count); }

  /// Visits the storage of all that the task must keep alive.
  template <class Visit>
  void each_buffer(const Visit& visit) const;

  std::span<const u64> extra_words() const {
    return std::span(extra).first(words > kCallWords ? words - kCallWords : 0);
  }

  const TaskOptions* options;
  std::string_view name;
  std::span<const Argument> arguments;

  /// For a slice of a service: its ServiceState, and whether the first argument is its input.
  const RawBuffer* service = nullptr;
  bool serves_pipe = false;

  /// Set before `pack`, if the task has a workspace.
  std::shared_ptr<const RawBuffer> workspace;
  u32 spare_bytes = 0;

  const Interface::Task* task = nullptr;
  bool has_buffers = false;
  bool stream_is_busy = false;
  u32 buffer_count = 0;
  u32 words = 0;  ///< Of `call`, with its first three, and then of `extra`.

  /// With no lap bits and no route. Its deadline is 0 unless the options have one.
  Call call;
  std::array<Buffer, kMaxBuffers> all_buffers;
  std::array<u64, kExtraWords> extra;
};

}  // namespace reside::detail
