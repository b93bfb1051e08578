// What a submit takes: arguments, options, and batches of tasks.
#pragma once

#include <array>
#include <reside/buffer.hpp>
#include <reside/ticket.hpp>

namespace reside {

/// A number or a buffer, for the length of one call.
class Argument {
 public:
  template <class T>
    requires std::is_convertible_v<T, Value>
  Argument(T value) : value_(value) {}                     // NOLINT(google-explicit-constructor)
  Argument(const RawBuffer& buffer) : buffer_(&buffer) {}  // NOLINT(google-explicit-constructor)

 private:
  friend struct detail::Internals;
  Value value_;
  const RawBuffer* buffer_ = nullptr;
};

template <class T>
concept TaskArgument = std::is_convertible_v<const T&, Argument>;

/// The initialisers let callers leave members out with no warning.
struct TaskOptions {
  /// The node that runs a node task. Tasks pinned to one node run in the order of their tickets.
  std::optional<unsigned> node{};

  /// Tickets of the same mesh, which end before the task starts. It sees what they wrote.
  std::vector<Ticket> after{};

  /// The same for all work in this stream so far. Later tasks may wait for that too.
  std::optional<Stream> after_stream{};

  /// In place of the mesh's.
  std::optional<Seconds> deadline{};

  /// Lets it run beside other tasks that say so, even where they write to the same buffer. Its
  /// order with all other tasks and with copies stays.
  bool concurrent = false;
};

/// Tasks to submit together, as often as needed. It keeps their buffers alive.
class Batch {
 public:
  Batch();
  Batch(Batch&&) noexcept;
  Batch& operator=(Batch&&) noexcept;
  ~Batch();

  void add(const TaskOptions& options, std::string_view task, std::span<const Argument> arguments);

  template <TaskArgument... Arguments>
  void add(const TaskOptions& options, std::string_view task, const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    add(options, task, std::span<const Argument>(all));
  }

  template <class... Arguments>
  void add(std::string_view task, const Arguments&... arguments) {
    add(TaskOptions{}, task, arguments...);
  }

  /// From the latest submit, in the order of `add`.
  const std::vector<Ticket>& tickets() const { return tickets_; }

 private:
  friend class Mesh;
  struct Entry;
  struct Tasks;

  std::unique_ptr<Tasks> tasks_;
  std::vector<Ticket> tickets_;
};

}  // namespace reside
