// Copies to and from a buffer, in order with the tasks that were given its memory.
#include "runtime/engine.hpp"
#include "support/text.hpp"

namespace reside {

using detail::Internals;
using detail::refuse;

bool Internals::await_tasks(const RawBuffer& buffer, Seconds timeout) {
  Region* region = buffer.storage_->region();
  if (region == nullptr) return true;
  std::vector<MeshUse> uses;
  std::unique_lock lock(region_lock());
  region->with_overlaps(
      [&](const Region& each) { uses.insert(uses.end(), each.uses.begin(), each.uses.end()); });
  lock.unlock();
  const Patience patience;
  for (const MeshUse& use : uses) {
    const std::shared_ptr<Engine> engine = use.engine.lock();
    if (engine && !engine->await_use(use, patience.left_of(timeout))) return false;
  }
  lock.lock();
  if (region->fault && !region->fault->forgotten()) region->fault->raise();
  return true;
}

void* RawBuffer::address() const { return storage_ ? storage_->memory().address() : nullptr; }

detail::Memory& RawBuffer::ready_memory(std::size_t offset, std::size_t bytes) const {
  const std::size_t total = size_ * element_.bytes;
  if (!storage_) refuse("the buffer was moved from");
  if (offset > total || bytes > total - offset)
    refuse("{} bytes at offset {} are outside a buffer of {} bytes", bytes, offset, total);
  Internals::await_tasks(*this, Seconds::max());
  return storage_->memory();
}

void RawBuffer::read_bytes(std::span<std::byte> to, std::size_t offset) const {
  ready_memory(offset, to.size()).read(to, offset);
}

void RawBuffer::write_bytes(std::span<const std::byte> from, std::size_t offset) {
  ready_memory(offset, from.size()).write(from, offset);
}

}  // namespace reside
