// What a submit takes: arguments, options, and batches of tasks.
#pragma once

#include <array>
#include <ranges>
#include <reside/pipe.hpp>

namespace reside {

class Argument;

namespace detail {

/// Lists of arguments and views of other memory are trivially copyable too.
template <class T>
concept StructArgument =
    (std::is_class_v<T> || std::is_union_v<T>) && !std::is_same_v<T, Argument> &&
    std::is_trivially_copyable_v<T> && !std::is_convertible_v<T, Value> && !std::ranges::view<T> &&
    !std::is_convertible_v<const T&, std::span<const Argument>>;

}  // namespace detail

/// A number, an enum, a struct, a buffer or a pipe, for the length of one call.
class Argument {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  template <class T>
    requires std::is_convertible_v<T, Value>
  Argument(T value) : value_(value) {}

  template <class T>
    requires std::is_enum_v<T>
  Argument(T value) : value_(static_cast<std::underlying_type_t<T>>(value)) {}

  template <detail::StructArgument T>
  Argument(const T& value) : Argument(*type_of<T>().layout, std::addressof(value)) {}

  Argument(const RawBuffer& buffer) : buffer_(&buffer) {}
  Argument(const RawPipe& pipe) : pipe_(&pipe) {}
  // NOLINTEND(google-explicit-constructor)

  /// A struct whose type is known only at run time.
  Argument(const StructLayout& layout, const void* bytes) : layout_(&layout), bytes_(bytes) {}

  /// Null unless it is one.
  const RawBuffer* buffer() const { return buffer_; }

 private:
  friend struct detail::Internals;
  Value value_;
  const RawBuffer* buffer_ = nullptr;
  const RawPipe* pipe_ = nullptr;
  const StructLayout* layout_ = nullptr;
  const void* bytes_ = nullptr;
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

/// Tasks to submit together, as often as needed. It keeps their buffers and structs.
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
