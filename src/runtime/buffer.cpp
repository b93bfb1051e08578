// Copies to and from a buffer, in order with the tasks that were given its memory.
#include "runtime/memory_wait.hpp"
#include "support/text.hpp"

namespace reside {

using detail::refuse;

void* RawBuffer::address() const { return storage_ ? storage_->address() : nullptr; }

std::byte* RawBuffer::await_range(std::size_t offset, std::size_t bytes) const {
  const std::size_t total = size_ * element_.bytes;
  if (!storage_) refuse("the buffer was moved from");
  if (offset > total || bytes > total - offset)
    refuse("{} bytes at offset {} are outside a buffer of {} bytes", bytes, offset, total);
  detail::CopyWait(*storage_).wait(Seconds::max());
  return static_cast<std::byte*>(address()) + offset;
}

void RawBuffer::read_bytes(std::span<std::byte> to, std::size_t offset) const {
  const std::byte* from = await_range(offset, to.size());
  storage_->backend().copy(to.data(), from, to.size());
}

void RawBuffer::write_bytes(std::span<const std::byte> from, std::size_t offset) {
  std::byte* to = await_range(offset, from.size());
  storage_->backend().copy(to, from.data(), from.size());
}

}  // namespace reside
