// The caller's arrays in device memory.
#pragma once

#include <cstddef>
#include <memory>
#include <reside/value.hpp>
#include <span>
#include <vector>

namespace reside {
namespace detail {
class Storage;
struct Internals;
}  // namespace detail

/// A buffer whose element type is known only at run time. Copies share the memory, which lasts
/// until the last copy is gone and every task that was given it has ended.
class RawBuffer {
 public:
  std::size_t size() const { return size_; }
  Type element() const { return element_; }

  /// In device memory, for the caller's own kernels and copies. Null once it was moved from.
  void* address() const;

  /// Each first waits for the tasks that were given any of the buffer's memory, and throws their
  /// Fault until their mesh is reset. Throws Error if the bytes don't lie within the buffer.
  void read_bytes(std::span<std::byte> to, std::size_t offset = 0) const;
  void write_bytes(std::span<const std::byte> from, std::size_t offset = 0);

 private:
  friend class Device;
  friend struct detail::Internals;
  RawBuffer(std::shared_ptr<detail::Storage> storage, Type element, std::size_t size)
      : storage_(std::move(storage)), element_(element), size_(size) {}

  std::byte* await_range(std::size_t offset, std::size_t bytes) const;

  std::shared_ptr<detail::Storage> storage_;
  Type element_;
  std::size_t size_;
};

/// What a task receives as a Span<T> or a Span<const T>.
template <class T>
class Buffer : public RawBuffer {
 public:
  static_assert(std::is_trivially_copyable_v<T>, "a buffer's elements are copied as bytes");

  std::vector<T> download() const {
    std::vector<T> values(size());
    read_bytes(std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// Overwrites elements from the first on.
  void upload(std::span<const T> values) { write_bytes(std::as_bytes(values)); }

 private:
  friend class Device;
  explicit Buffer(RawBuffer raw) : RawBuffer(std::move(raw)) {}
};

}  // namespace reside
