// The shape of a buffer, and where its elements lie.
#pragma once

#include <concepts>
#include <cstddef>
#include <vector>

namespace reside {

/// The extent of each axis, from the outermost: `{rows, columns}`.
struct Shape {
  Shape(std::size_t count) : extents{count} {}  // NOLINT(google-explicit-constructor)

  template <std::integral... Extent>
    requires(sizeof...(Extent) > 1)
  Shape(Extent... each)  // NOLINT(google-explicit-constructor)
      : extents{static_cast<std::size_t>(each)...} {}

  explicit Shape(std::vector<std::size_t> all) : extents(std::move(all)) {}

  std::vector<std::size_t> extents;
};

struct Axis {
  bool operator==(const Axis&) const = default;

  std::size_t extent;
  std::ptrdiff_t byte_stride;  ///< From an element to the next. It may be negative or 0.
};

/// `count` indices of an axis, `step` apart, from `first` on.
struct Slice {
  std::size_t axis = 0;
  std::size_t first = 0;
  std::size_t count = 0;
  std::ptrdiff_t step = 1;
};

}  // namespace reside
