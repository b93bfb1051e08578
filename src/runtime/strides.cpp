#include "runtime/strides.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "support/text.hpp"

namespace reside::detail {
namespace {

constexpr std::size_t kMostBytes = std::numeric_limits<std::ptrdiff_t>::max();

std::size_t distance_of(const Axis& axis) {
  const auto bits = static_cast<std::size_t>(axis.byte_stride);
  return axis.byte_stride < 0 ? 0 - bits : bits;
}

/// Whether each axis steps over all that the shorter ones cover, as in any slice of a plain array.
bool is_nested(Axes axes, std::size_t element_bytes) {
  return std::ranges::all_of(axes, [&](const Axis& outer) {
    std::size_t covered = element_bytes;
    for (const Axis& inner : axes) {
      if (&inner != &outer && distance_of(inner) <= distance_of(outer))
        covered += (inner.extent - 1) * distance_of(inner);
    }
    return outer.extent == 1 || covered <= distance_of(outer);
  });
}

}  // namespace

Geometry::Geometry(Axes axes, std::size_t element_bytes) : footprint(element_bytes) {
  bool overflows = element_bytes == 0;
  std::size_t dense = element_bytes;
  std::size_t below = 0;
  for (std::size_t i = axes.size(); i-- > 0;) {
    const Axis& axis = axes[i];
    overflows = overflows || axis.extent > kMostBytes;
    count *= axis.extent;
    if (axis.extent <= 1) continue;
    contiguous = contiguous && axis.byte_stride == static_cast<std::ptrdiff_t>(dense);
    std::size_t reach = 0;
    overflows = __builtin_mul_overflow(dense, axis.extent, &dense) ||
                __builtin_mul_overflow(axis.extent - 1, distance_of(axis), &reach) ||
                __builtin_add_overflow(footprint, reach, &footprint) || overflows;
    if (axis.byte_stride < 0) below += reach;
  }
  if (overflows || dense > kMostBytes || footprint > kMostBytes) {
    std::vector<std::size_t> extents;
    for (const Axis& axis : axes) extents.push_back(axis.extent);
    refuse("a buffer can't have {} elements of {} bytes", fmt::join(extents, " x "), element_bytes);
  }
  lowest = count == 0 ? 0 : -static_cast<std::ptrdiff_t>(below);
  if (count == 0) footprint = 0;
  if (count == 0) contiguous = true;
}

std::vector<Axis> contiguous_axes(const Shape& shape, std::size_t element_bytes) {
  std::vector<Axis> axes(shape.extents.size());
  for (std::size_t i = axes.size(), stride = element_bytes; i-- > 0;) {
    axes[i] = {shape.extents[i], static_cast<std::ptrdiff_t>(stride)};
    stride *= std::max<std::size_t>(shape.extents[i], 1);
  }
  return axes;
}

bool overlaps_itself(Axes axes, std::size_t element_bytes) {
  constexpr std::size_t kMostCompared = 1 << 20;
  const Geometry geometry(axes, element_bytes);
  if (geometry.contiguous || is_nested(axes, element_bytes)) return false;
  if (geometry.count > std::min(kMostCompared, geometry.footprint / element_bytes)) return true;
  std::vector<std::ptrdiff_t> offsets;
  for_each_offset(axes, [&](std::ptrdiff_t offset) { offsets.push_back(offset); });
  std::ranges::sort(offsets);
  return std::ranges::adjacent_find(offsets, [&](std::ptrdiff_t low, std::ptrdiff_t high) {
           return static_cast<std::size_t>(high - low) < element_bytes;
         }) != offsets.end();
}

std::string shape_and_strides(Axes axes, std::size_t element_bytes) {
  const auto size = static_cast<std::ptrdiff_t>(element_bytes);
  const bool whole =
      std::ranges::all_of(axes, [&](const Axis& axis) { return axis.byte_stride % size == 0; });
  std::vector<std::size_t> extents;
  std::vector<std::ptrdiff_t> strides;
  for (const Axis& axis : axes) {
    extents.push_back(axis.extent);
    strides.push_back(whole ? axis.byte_stride / size : axis.byte_stride);
  }
  return fmt::format("the shape ({}) and the strides ({}){}", fmt::join(extents, ", "),
                     fmt::join(strides, ", "), whole ? "" : " in bytes");
}

}  // namespace reside::detail
