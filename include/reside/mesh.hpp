// A program that is loaded on a device, and the tickets of its tasks.
#pragma once

#include <chrono>
#include <reside/buffer.hpp>
#include <reside/compile.hpp>

namespace reside {
namespace detail {
struct Internals;
struct Outcome;
}  // namespace detail

using Seconds = std::chrono::duration<double>;

constexpr Seconds kDefaultDeadline{10};

/// A number or a buffer, for the length of one call to submit.
class Argument {
 public:
  template <class T>
    requires std::is_convertible_v<T, Value>
  Argument(T value) : value_(value) {}                     // NOLINT(google-explicit-constructor)
  Argument(const RawBuffer& buffer) : buffer_(&buffer) {}  // NOLINT(google-explicit-constructor)

 private:
  friend class detail::MeshCore;
  friend struct detail::Internals;
  Value value_;
  const RawBuffer* buffer_ = nullptr;
};

/// A task's number, and the handle to wait on. Any thread may wait, any number of times.
class Ticket {
 public:
  std::uint64_t number() const { return number_; }

  /// The result that thread 0 returned. Throws Fault if the mesh faulted before the task ended,
  /// and Error if the mesh was destroyed first.
  Value wait() const;

  /// Whether the task has ended within `timeout`. Throws as wait does.
  bool wait_for(Seconds timeout) const;

 private:
  friend class detail::MeshCore;
  Ticket(std::shared_ptr<detail::MeshCore> mesh, std::shared_ptr<detail::Outcome> outcome,
         std::uint64_t number)
      : mesh_(std::move(mesh)), outcome_(std::move(outcome)), number_(number) {}

  std::shared_ptr<detail::MeshCore> mesh_;
  std::shared_ptr<detail::Outcome> outcome_;
  std::uint64_t number_;
};

/// The host's side of the view, valid while its mesh exists. get and set are atomic, may be used
/// while tasks run, and throw Error for an offset that is out of range or misaligned.
class MeshView {
 public:
  template <class T>
  T get(std::size_t offset) const {
    return get(type_of<T>(), offset).template as<T>();
  }
  Value get(Type type, std::size_t offset) const;

  template <class T>
  void set(std::size_t offset, T value) const {
    set(type_of<T>(), offset, value);
  }
  void set(Type type, std::size_t offset, const Value& value) const;

  /// For when no task is using them.
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  friend class Mesh;
  explicit MeshView(std::span<std::byte> bytes) : bytes_(bytes) {}

  std::span<std::byte> bytes_;
};

/// Node tasks run side by side, in any order. A grid task starts when all earlier tasks have ended,
/// and ends before any later one starts. Any number of threads may use a mesh at once.
class Mesh {
 public:
  Mesh(Mesh&&) noexcept = default;
  Mesh& operator=(Mesh&& other) noexcept;

  /// Stops the tasks that have not ended.
  ~Mesh();

  /// Queues a task, and blocks only if the one submitted 1,024 earlier has not ended. Throws Error
  /// if the arguments don't match the task's parameters, and Fault if the mesh has faulted.
  Ticket submit(std::string_view task, std::span<const Argument> arguments);

  template <class... Arguments>
    requires(std::is_convertible_v<const Arguments&, Argument> && ...)
  Ticket submit(std::string_view task, const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    return submit(task, std::span<const Argument>(all));
  }

  /// Waits for every task submitted so far. Throws as Ticket::wait does.
  void drain();

  /// How long each task submitted from now on may run.
  void set_deadline(Seconds deadline);

  unsigned nodes() const;
  const Manifest& manifest() const;
  const Interface& interface() const;
  MeshView view() const;

  /// The counters that the manifest names.
  std::map<std::string, std::uint64_t> counters() const;

 private:
  friend struct detail::Internals;
  explicit Mesh(std::shared_ptr<detail::MeshCore> core) : core_(std::move(core)) {}

  std::shared_ptr<detail::MeshCore> core_;
};

}  // namespace reside
