// A bounds-checked array of 1 to 4 axes, with any strides.
#pragma once

#include <reside/device/span.hpp>

namespace reside {

/// Elements in device or shared memory: `a(i, j)`. An index outside its axis is a fault that ends
/// the task. docs/reference/arrays.md says what a caller can pass for one.
template <class T, unsigned N>
class MdSpan {
  static_assert(N >= 1 && N <= 4, "an MdSpan has 1 to 4 axes");
  using usize = detail::usize;
  using Index = detail::Index;

 public:
  MdSpan() = default;

  /// Elements in C order, with no gaps: `MdSpan(pointer, rows, columns)`. Nothing checks the
  /// pointer.
  template <class... Extent>
  RESIDE_DEVICE MdSpan(T* data, usize extent, Extent... more)
      : data_(data), extents_{{extent, static_cast<usize>(more)...}} {
    static_assert(1 + sizeof...(Extent) == N, "an MdSpan takes one extent for each axis");
    usize stride = sizeof(T);
    for (unsigned axis = N; axis-- > 0; stride *= extents_[axis])
      strides_[axis] = static_cast<detail::i64>(stride);
  }

  /// The same over the start of a span. It is a fault if that is too short.
  template <class... Extent>
  RESIDE_DEVICE MdSpan(Span<T> elements, Index extent, Extent... more)
      : MdSpan(elements.data(), extent.value, more...) {
    // In floating point too, since the product may have wrapped.
    const double count =
        (static_cast<double>(extent.value) * ... * static_cast<double>(static_cast<usize>(more)));
    if (size() > elements.size() || count > 1e18)
      detail::fail(detail::Cause::span_index, extent.site, size() - 1, elements.size());
  }

  /// `data` is the element whose indices are all 0.
  RESIDE_DEVICE MdSpan(T* data, Array<usize, N> extents, Array<detail::i64, N> byte_strides)
      : data_(data), extents_(extents), strides_(byte_strides) {}

  // NOLINTNEXTLINE(google-explicit-constructor)
  RESIDE_DEVICE operator MdSpan<const T, N>() const { return {data_, extents_, strides_}; }

  static RESIDE_DEVICE constexpr unsigned rank() { return N; }
  RESIDE_DEVICE usize extent(Index axis) const { return of_axis(extents_, axis); }

  /// From an element to the next along the axis. It may be negative, or 0 for const elements.
  RESIDE_DEVICE detail::i64 byte_stride(Index axis) const { return of_axis(strides_, axis); }

  /// The count of its elements.
  RESIDE_DEVICE usize size() const {
    usize count = 1;
    for (unsigned axis = 0; axis < N; ++axis) count *= extents_[axis];
    return count;
  }
  RESIDE_DEVICE bool empty() const { return size() == 0; }

  /// The element whose indices are all 0. Nothing checks this pointer.
  RESIDE_DEVICE T* data() const { return data_; }

  /// Whether the elements lie in C order, with no gaps, so that `data()[i]` is `flat(i)`.
  RESIDE_DEVICE bool is_contiguous() const {
    bool dense = true;
    usize stride = sizeof(T);
    for (unsigned axis = N; axis-- > 0; stride *= extents_[axis])
      dense = dense && (extents_[axis] == 1 || static_cast<usize>(strides_[axis]) == stride);
    return dense || empty();
  }

  template <class... More>
  RESIDE_DEVICE T& operator()(Index i, More... more) const {
    static_assert(1 + sizeof...(More) == N, "an MdSpan takes one index for each axis");
    const usize indices[] = {i.value, Index(more).value...};
    usize offset = 0;
    RESIDE_UNROLL
    for (unsigned axis = 0; axis < N; ++axis) offset += checked(axis, indices[axis], i.site);
    return *moved(offset);
  }

  /// The element that is `index` places from the first in C order, for loops over `size()`. With
  /// gaps between the elements, it takes a division for each axis but one.
  RESIDE_DEVICE T& flat(Index index) const {
    if (index.value >= size())
      detail::fail(detail::Cause::span_index, index.site, index.value, size());
    if (N > 1 && is_contiguous()) return data_[index.value];
    usize offset = 0;
    RESIDE_UNROLL
    for (unsigned axis = N - 1; axis > 0; --axis) {
      offset += index.value % extents_[axis] * strides_[axis];
      index.value /= extents_[axis];
    }
    return *moved(offset + index.value * strides_[0]);
  }

  /// One index of the first axis: an MdSpan of the other axes, or with one axis the element.
  RESIDE_DEVICE decltype(auto) operator[](Index index) const {
    if constexpr (N == 1) {
      return (*this)(index);
    } else {
      Array<usize, N - 1> extents;
      Array<detail::i64, N - 1> strides;
      for (unsigned axis = 1; axis < N; ++axis) {
        extents[axis - 1] = extents_[axis];
        strides[axis - 1] = strides_[axis];
      }
      return MdSpan<T, N - 1>(moved(checked(0, index.value, index.site)), extents, strides);
    }
  }

  /// `count` indices of one axis, from `first` on.
  RESIDE_DEVICE MdSpan subspan(Index axis, usize first, usize count) const {
    const usize whole = extent(axis);
    if (first > whole || count > whole - first) {
      detail::fail(detail::Cause::axis_index, axis.site, first > whole ? first : first + count - 1,
                   whole, axis.value);
    }
    MdSpan part(moved(first * byte_stride(axis)), extents_, strides_);
    for (unsigned each = 0; each < N; ++each)
      part.extents_[each] = each == axis.value ? count : extents_[each];
    return part;
  }

 private:
  /// An array that is indexed by a variable would not stay in registers.
  template <class Item>
  static RESIDE_DEVICE Item of_axis(const Array<Item, N>& items, Index axis) {
    if (axis.value >= N) detail::fail(detail::Cause::bad_argument, axis.site, axis.value, N);
    Item item = items[0];
    RESIDE_UNROLL
    for (unsigned each = 1; each < N; ++each) item = each == axis.value ? items[each] : item;
    return item;
  }

  /// An offset in bytes. A negative one wraps.
  RESIDE_DEVICE usize checked(unsigned axis, usize index, Site site) const {
    if (index >= extents_[axis])
      detail::fail(detail::Cause::axis_index, site, index, extents_[axis], axis);
    return index * strides_[axis];
  }

  RESIDE_DEVICE T* moved(usize offset) const {
    // NOLINTNEXTLINE(google-readability-casting): T may be const.
    return (T*)((const char*)data_ + static_cast<detail::i64>(offset));
  }

  T* data_ = nullptr;
  Array<usize, N> extents_{};
  Array<detail::i64, N> strides_{};
};

template <class T, class... Extent>
RESIDE_GUIDE MdSpan(T*, detail::usize, Extent...) -> MdSpan<T, 1 + sizeof...(Extent)>;
template <class T, class... Extent>
RESIDE_GUIDE MdSpan(Span<T>, detail::Index, Extent...) -> MdSpan<T, 1 + sizeof...(Extent)>;

}  // namespace reside
