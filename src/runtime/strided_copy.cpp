#include "runtime/strided_copy.hpp"

#include <algorithm>
#include <cstring>

namespace reside::detail {
namespace {

/// A buffer's elements on the host, with no gaps, in the order of their addresses on the device.
/// That makes the rows which cross between the two as long and as few as they can be.
class Staging {
 public:
  Staging(const Storage& storage, std::size_t element_bytes)
      : storage_(storage), host_axes_(storage.axes().begin(), storage.axes().end()) {
    std::vector<Axis*> inner_first;
    for (Axis& axis : host_axes_) {
      if (axis.extent > 1 && axis.byte_stride != 0) inner_first.push_back(&axis);
    }
    std::ranges::sort(inner_first, {},
                      [](const Axis* axis) { return std::abs(axis->byte_stride); });
    std::ptrdiff_t bytes = static_cast<std::ptrdiff_t>(element_bytes);
    device_axes_ = {{element_bytes, 1}};
    for (Axis* axis : inner_first) {
      const auto extent = static_cast<std::ptrdiff_t>(axis->extent);
      const Axis inner = device_axes_.front();
      if (std::abs(axis->byte_stride) ==
          inner.byte_stride * static_cast<std::ptrdiff_t>(inner.extent)) {
        device_axes_.front().extent *= axis->extent;
      } else {
        device_axes_.insert(device_axes_.begin(), {axis->extent, std::abs(axis->byte_stride)});
      }
      if (axis->byte_stride < 0) first_ += (extent - 1) * bytes;
      axis->byte_stride = axis->byte_stride < 0 ? -bytes : bytes;
      bytes *= extent;
    }
    bytes_.resize(bytes);
  }

  /// Calls `use(element)` for each, in C order.
  template <class Use>
  void for_each_element(const Use& use) {
    for_each_offset(host_axes_, [&](std::ptrdiff_t offset) { use(&bytes_[offset]); }, first_);
  }

  void transfer(bool to_device) {
    const std::size_t width = device_axes_.back().extent;
    const Axes outer = Axes(device_axes_).first(device_axes_.size() - 1);
    std::byte* host = bytes_.data();
    for_each_offset(outer, [&](std::ptrdiff_t offset) {
      std::byte* device = storage_.footprint().data() + offset;
      storage_.backend().copy(to_device ? device : host, to_device ? host : device, width);
      host += width;
    });
  }

 private:
  const Storage& storage_;
  std::vector<Axis> host_axes_;
  std::vector<Axis> device_axes_;  ///< Outermost first. The last is over bytes.
  std::ptrdiff_t first_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace

void gather(const Storage& from, std::size_t element_bytes, std::byte* to) {
  Staging staging(from, element_bytes);
  staging.transfer(false);
  staging.for_each_element(
      [&](const std::byte* element) { to = std::copy_n(element, element_bytes, to); });
}

void scatter(const std::byte* from, std::size_t element_bytes, const Storage& to) {
  Staging staging(to, element_bytes);
  staging.for_each_element([&](std::byte* element) {
    std::memcpy(element, from, element_bytes);
    from += element_bytes;
  });
  staging.transfer(true);
}

}  // namespace reside::detail
