// Arithmetic on the axes of a buffer.
#pragma once

#include <reside/shape.hpp>
#include <span>
#include <string>

namespace reside::detail {

using Axes = std::span<const Axis>;

/// What follows from a buffer's axes.
struct Geometry {
  /// Throws Error if its elements or their addresses would be too many to count.
  Geometry(Axes axes, std::size_t element_bytes);

  std::size_t count = 1;
  std::ptrdiff_t lowest = 0;  ///< The footprint's start, from the first element.
  std::size_t footprint = 0;
  bool contiguous = true;
};

/// In C order.
std::vector<Axis> contiguous_axes(const Shape& shape, std::size_t element_bytes);

/// Whether two elements share a byte. Where the axes interleave and there are over a million
/// elements, it takes them to.
bool overlaps_itself(Axes axes, std::size_t element_bytes);

/// Such as "the shape (3, 2) and the strides (1, 3)".
std::string shape_and_strides(Axes axes, std::size_t element_bytes);

/// Calls `use(offset)` with each element's offset in bytes, in C order.
template <class Use>
void for_each_offset(Axes axes, const Use& use, std::ptrdiff_t offset = 0) {
  if (axes.empty()) return use(offset);
  for (std::size_t i = 0; i < axes[0].extent; ++i, offset += axes[0].byte_stride)
    axes.size() == 1 ? use(offset) : for_each_offset(axes.subspan(1), use, offset);
}

}  // namespace reside::detail
