// Views of a buffer, and copies to and from it, in order with the tasks that were given its memory.
#include "runtime/internals.hpp"
#include "runtime/strided_copy.hpp"
#include "support/text.hpp"

namespace reside {
namespace {

using detail::refuse;

std::vector<Axis> axes_with(const RawBuffer& buffer, std::size_t axis) {
  const std::span<const Axis> axes = buffer.axes();
  if (axis >= axes.size()) refuse("there is no axis {} in a buffer of {} axes", axis, axes.size());
  return {axes.begin(), axes.end()};
}

std::size_t all_bytes_around(const RawBuffer& buffer, std::size_t offset, std::size_t bytes) {
  const std::size_t total = buffer.size() * buffer.element().bytes;
  if (offset > total || bytes > total - offset)
    refuse("{} bytes at offset {} are outside a buffer of {} bytes", bytes, offset, total);
  return total;
}

}  // namespace

RawBuffer::RawBuffer(std::shared_ptr<detail::Storage> storage, Type element)
    : storage_(std::move(storage)),
      element_{element.scalar, Form::value, element.bytes, 0, element.layout},
      size_(storage_->geometry().count) {}

const detail::Storage& RawBuffer::storage() const {
  if (!storage_) refuse("the buffer was moved from");
  return *storage_;
}

void* RawBuffer::address() const { return storage_ ? storage_->address() : nullptr; }
Device RawBuffer::device() const { return detail::Internals::device_over(storage().backend()); }
std::span<const Axis> RawBuffer::axes() const { return storage().axes(); }
std::span<std::byte> RawBuffer::footprint() const { return storage().footprint(); }
bool RawBuffer::is_contiguous() const { return storage().geometry().contiguous; }
bool RawBuffer::is_read_only() const { return storage().memory().read_only; }

RawBuffer RawBuffer::as_strided(Type element, std::ptrdiff_t offset,
                                std::span<const Axis> axes) const {
  const detail::Geometry& whole = storage().geometry();
  const detail::Geometry part(axes, element.bytes);
  // One that is negative wraps, and is then too large.
  const std::size_t start = static_cast<std::size_t>(offset) + part.lowest - whole.lowest;
  if (part.count != 0 && (start > whole.footprint || part.footprint > whole.footprint - start)) {
    refuse("a view at offset {} with {} reaches outside a buffer of {} bytes", offset,
           detail::shape_and_strides(axes, element.bytes), whole.footprint);
  }
  void* first = static_cast<std::byte*>(address()) + (part.count == 0 ? 0 : offset);
  return {
      std::make_shared<detail::Storage>(storage_->backend(), first, axes, part, storage_->memory()),
      element};
}

RawBuffer RawBuffer::slice(const Slice& part) const {
  std::vector<Axis> axes = axes_with(*this, part.axis);
  Axis& axis = axes[part.axis];
  const auto step = static_cast<std::size_t>(part.step);
  const auto fits = [&] {
    if (part.count == 0) return part.first <= axis.extent;
    const std::size_t room = part.step < 0 ? part.first : axis.extent - 1 - part.first;
    return part.first < axis.extent && part.count - 1 <= room / (part.step < 0 ? 0 - step : step);
  };
  if (part.step == 0) refuse("a slice's step can't be 0");
  if (!fits()) {
    refuse("{} indices from {}, in steps of {}, reach outside axis {}, whose extent is {}",
           part.count, part.first, part.step, part.axis, axis.extent);
  }
  const std::ptrdiff_t offset =
      part.count == 0 ? 0 : static_cast<std::ptrdiff_t>(part.first) * axis.byte_stride;
  axis = {part.count, axis.byte_stride * (part.count > 1 ? part.step : 1)};
  return as_strided(element_, offset, axes);
}

RawBuffer RawBuffer::at(std::size_t index, std::size_t axis) const {
  std::vector<Axis> axes = axes_with(*this, axis);
  const Axis dropped = axes[axis];
  if (index >= dropped.extent)
    refuse("index {} is outside axis {}, whose extent is {}", index, axis, dropped.extent);
  axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(axis));
  return as_strided(element_, static_cast<std::ptrdiff_t>(index) * dropped.byte_stride, axes);
}

RawBuffer RawBuffer::transpose(std::size_t axis, std::size_t other_axis) const {
  std::vector<Axis> axes = axes_with(*this, std::max(axis, other_axis));
  std::swap(axes[axis], axes[other_axis]);
  return as_strided(element_, 0, axes);
}

RawBuffer RawBuffer::reshape(const Shape& shape) const {
  const std::vector<Axis> wanted = detail::contiguous_axes(shape, element_.bytes);
  if (!is_contiguous()) {
    refuse("only a contiguous buffer can be reshaped, and this one has {}",
           detail::shape_and_strides(axes(), element_.bytes));
  }
  if (const std::size_t count = detail::Geometry(wanted, element_.bytes).count; count != size_)
    refuse("a buffer of {} elements can't take a shape that has {}", size_, count);
  return as_strided(element_, 0, wanted);
}

void RawBuffer::wait() const { detail::await_users(storage()); }

void RawBuffer::read_bytes(std::span<std::byte> to, std::size_t offset) const {
  const std::size_t total = all_bytes_around(*this, offset, to.size());
  wait();
  if (is_contiguous())
    return storage_->backend().copy(to.data(), footprint().data() + offset, to.size());
  if (to.size() == total) return detail::gather(*storage_, element_.bytes, to.data());
  std::vector<std::byte> all(total);
  detail::gather(*storage_, element_.bytes, all.data());
  std::ranges::copy(std::span(all).subspan(offset, to.size()), to.begin());
}

void RawBuffer::write_bytes(std::span<const std::byte> from, std::size_t offset) {
  const std::size_t total = all_bytes_around(*this, offset, from.size());
  if (is_read_only()) refuse("the buffer borrows read-only memory");
  if (detail::overlaps_itself(axes(), element_.bytes)) {
    refuse("the buffer can't be written, since its elements overlap: it has {}",
           detail::shape_and_strides(axes(), element_.bytes));
  }
  wait();
  if (is_contiguous())
    return storage_->backend().copy(footprint().data() + offset, from.data(), from.size());
  if (from.size() == total) return detail::scatter(from.data(), element_.bytes, *storage_);
  std::vector<std::byte> all(total);
  detail::gather(*storage_, element_.bytes, all.data());
  std::ranges::copy(from, std::span(all).subspan(offset).begin());
  detail::scatter(all.data(), element_.bytes, *storage_);
}

}  // namespace reside
