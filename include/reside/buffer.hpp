// The caller's arrays in device memory.
#pragma once

#include <memory>
#include <reside/shape.hpp>
#include <reside/value.hpp>

namespace reside {

class Device;

namespace detail {
class Storage;
struct Internals;
}  // namespace detail

/// A buffer whose element type is known only at run time. Copies and slices share the memory, which
/// lasts until the last of them is gone and every task that was given one has ended.
class RawBuffer {
 public:
  /// The count of its elements.
  std::size_t size() const { return size_; }
  Type element() const { return element_; }

  /// Of the element whose indices are all 0, for the caller's own kernels and copies. Null once the
  /// buffer was moved from, and the calls below then throw Error.
  void* address() const;

  Device device() const;
  std::span<const Axis> axes() const;

  /// From its lowest byte to its highest, in device memory. Order among tasks goes by this range.
  std::span<std::byte> footprint() const;

  /// Whether the elements lie in C order, with no gaps.
  bool is_contiguous() const;
  bool is_read_only() const;

  /// Each is another view of the same memory, and throws Error for what is out of range.
  /// `slice(first, count)` is along axis 0, `at` drops its axis, and only a contiguous buffer can
  /// be reshaped.
  RawBuffer slice(std::size_t first, std::size_t count) const { return slice({0, first, count}); }
  RawBuffer slice(const Slice& part) const;
  RawBuffer at(std::size_t index, std::size_t axis = 0) const;
  RawBuffer transpose(std::size_t axis = 0, std::size_t other_axis = 1) const;
  RawBuffer reshape(const Shape& shape) const;

  /// Any view within the footprint. `offset` is in bytes from address().
  RawBuffer as_strided(Type element, std::ptrdiff_t offset, std::span<const Axis> axes) const;

  /// Waits for the tasks so far that were given any of its footprint, and throws their Fault until
  /// their mesh is reset.
  void wait() const;

  /// Each first waits like that. The bytes are the elements' in C order, with no gaps, and nothing
  /// between the elements is touched. Throws Error if the bytes don't lie within the buffer.
  void read_bytes(std::span<std::byte> to, std::size_t offset = 0) const;
  void write_bytes(std::span<const std::byte> from, std::size_t offset = 0);

 private:
  friend class Device;
  friend struct detail::Internals;
  RawBuffer(std::shared_ptr<detail::Storage> storage, Type element);

  const detail::Storage& storage() const;

  std::shared_ptr<detail::Storage> storage_;
  Type element_;
  std::size_t size_;
};

/// What a task receives as a Span or an MdSpan, of T or of const T.
template <class T>
class Buffer : public RawBuffer {
 public:
  static_assert(std::is_trivially_copyable_v<T>, "a buffer's elements are copied as bytes");

  /// In C order.
  std::vector<T> download() const {
    std::vector<T> values(size());
    read_bytes(std::as_writable_bytes(std::span(values)));
    return values;
  }

  /// Overwrites elements from the first on.
  void upload(std::span<const T> values) { write_bytes(std::as_bytes(values)); }

  Buffer slice(std::size_t first, std::size_t count) const { return slice({0, first, count}); }
  Buffer slice(const Slice& part) const { return Buffer(RawBuffer::slice(part)); }
  Buffer at(std::size_t index, std::size_t axis = 0) const {
    return Buffer(RawBuffer::at(index, axis));
  }
  Buffer transpose(std::size_t axis = 0, std::size_t other_axis = 1) const {
    return Buffer(RawBuffer::transpose(axis, other_axis));
  }
  Buffer reshape(const Shape& shape) const { return Buffer(RawBuffer::reshape(shape)); }

 private:
  friend class Device;
  explicit Buffer(RawBuffer raw) : RawBuffer(std::move(raw)) {}
};

}  // namespace reside
