// A bounds-checked array, and the range that shares out a loop among threads.
#pragma once

#include <reside/device/detail/fault/fault.hpp>

namespace reside {
namespace detail {

/// An index that remembers where it was written, since operator[] can have no default argument.
struct Index {
  template <class Integer>
  RESIDE_DEVICE Index(Integer index, Site where = Site())  // NOLINT(google-explicit-constructor)
      : value(static_cast<usize>(index)), site(where) {
    static_assert(!kFloat<Integer>, "an index must be an integer");
  }

  usize value;
  Site site;
};

}  // namespace detail

/// Elements in device or shared memory. An index outside it is a fault that ends the task.
template <class T>
class Span {
 public:
  Span() = default;
  RESIDE_DEVICE Span(T* data, detail::usize size) : data_(data), size_(size) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  RESIDE_DEVICE operator Span<const T>() const { return {data_, size_}; }

  RESIDE_DEVICE detail::usize size() const { return size_; }
  RESIDE_DEVICE bool empty() const { return size_ == 0; }

  /// For an inner loop whose indices are known to be right: nothing checks this pointer.
  RESIDE_DEVICE T* data() const { return data_; }
  RESIDE_DEVICE T* begin() const { return data_; }
  RESIDE_DEVICE T* end() const { return data_ + size_; }

  RESIDE_DEVICE T& operator[](detail::Index index) const {
    if (index.value >= size_)
      detail::fail(detail::Cause::span_index, index.site, index.value, size_);
    return data_[index.value];
  }

  RESIDE_DEVICE Span subspan(detail::usize first, detail::usize count, Site site = Site()) const {
    if (first > size_ || count > size_ - first)
      detail::fail(detail::Cause::span_index, site, first > size_ ? first : first + count - 1,
                   size_);
    return {data_ + first, count};
  }

 private:
  T* data_ = nullptr;
  detail::usize size_ = 0;
};

/// The indices first, first + stride, ... below a limit, for a range-based for loop.
template <class Integer>
class Range {
 public:
  static_assert(detail::kInteger<Integer>, "a range's limit must be an integer");

  RESIDE_DEVICE Range(unsigned first, unsigned stride, Integer limit)
      : at_(static_cast<Integer>(first)), stride_(static_cast<Integer>(stride)), limit_(limit) {}

  RESIDE_DEVICE Range begin() const { return *this; }
  RESIDE_DEVICE Integer end() const { return limit_; }
  RESIDE_DEVICE Integer operator*() const { return at_; }
  RESIDE_DEVICE bool operator!=(Integer limit) const { return at_ < limit; }

  RESIDE_DEVICE void operator++() {
    // A 32-bit index could overflow on its last step.
    at_ = sizeof(Integer) == 8 || limit_ - at_ > stride_ ? at_ + stride_ : limit_;
  }

 private:
  Integer at_;
  Integer stride_;
  Integer limit_;
};

}  // namespace reside
