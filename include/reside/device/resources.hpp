// What a mesh gives to every task: the view, scratch, counters and the manifest's `param`.
#pragma once

#include <reside/detail/abi/queue.hpp>
#include <reside/device/span.hpp>

namespace reside {

/// Bytes that the host and all nodes share. Each access is atomic and orders no other.
/// Out of range or misaligned, a read gives 0, a write is dropped, and a fault is recorded.
/// A loop of reads meets the task's deadline.
class View {
 public:
  RESIDE_DEVICE View(unsigned char* data, detail::usize size) : data_(data), size_(size) {}

  RESIDE_DEVICE detail::usize size() const { return size_; }

  template <class T>
  RESIDE_DEVICE T get(detail::usize offset, Site site = Site()) const {
    using namespace detail;
    break_spin(site);
    const auto* at = locate<T>(offset, site);
    return at != nullptr ? bit_cast<T>(atomic<kLoad, kRelaxed, Scope::system>(at)) : T{};
  }

  template <class T>
  RESIDE_DEVICE void set(detail::usize offset, T value, Site site = Site()) const {
    using namespace detail;
    auto* at = locate<T>(offset, site);
    if (at == nullptr) return;
    atomic<kStore, kRelaxed, Scope::system>(at, bit_cast<Bits<T>>(value));
    atomic<kStore, kRelaxed, Scope::node>(&node_watch().wrote_host, 1);
  }

 private:
  template <class T>
  RESIDE_DEVICE detail::Bits<T>* locate(detail::usize offset, Site site) const {
    static_assert(detail::kInteger<T> || detail::kFloat<T>, "the view holds integers and floats");
    if (offset % sizeof(T) == 0 && offset < size_ && sizeof(T) <= size_ - offset) {
      return reinterpret_cast<detail::Bits<T>*>(data_ + offset);
    }
    detail::record_fault(detail::Cause::view_access, detail::WaitInfo{}, site, offset, sizeof(T),
                         size_);
    return nullptr;
  }

  unsigned char* data_;
  detail::usize size_;
};

namespace detail {

RESIDE_DEVICE Resources& node_resources() { return arch::node_local<Resources, kTaskLocal>(); }

template <class T>
RESIDE_DEVICE Span<T> region(u8* data, usize size, usize count, usize offset, Cause cause,
                             Site site) {
  if (offset % alignof(T) != 0 || offset > size || count > (size - offset) / sizeof(T)) {
    fail(cause, site, offset, count * sizeof(T), size);
  }
  return {reinterpret_cast<T*>(data + offset), count};
}

/// The members that Node and Grid have in common.
class TaskContext {
 public:
  RESIDE_DEVICE unsigned nodes() const { return arch::node_count(); }
  RESIDE_DEVICE u64 ticket() const { return ticket_or_0(node_watch().ticket); }
  RESIDE_DEVICE unsigned param() const { return node_resources().param; }
  RESIDE_DEVICE View view() const { return {node_resources().view, node_resources().view_bytes}; }

  /// `count` elements at byte `offset` of the mesh's scratch.
  template <class T>
  RESIDE_DEVICE Span<T> scratch(usize count, usize offset = 0, Site site = Site()) const {
    const Resources& mesh = node_resources();
    return region<T>(arch::in_device_memory(mesh.scratch), mesh.scratch_bytes, count, offset,
                     Cause::scratch_region, site);
  }

  /// Atomically adds to counter 0 to 3. A larger index is ignored.
  RESIDE_DEVICE void count(unsigned counter, u64 amount = 1) const {
    u64* counters = node_resources().counters;
    if (counter < kCounters && counters != nullptr)
      atomic<kAdd, kRelaxed, Scope::device>(counters + counter, amount);
  }
};

}  // namespace detail
}  // namespace reside
