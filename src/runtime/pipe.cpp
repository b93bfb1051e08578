#include <cstring>

#include "runtime/device_scheduler.hpp"
#include "support/text.hpp"

namespace reside {
namespace detail {
namespace {

struct HostMemory {
  static u64 load(u64* at) { return std::atomic_ref(*at).load(std::memory_order_relaxed); }
  static u64 acquire(u64* at) { return std::atomic_ref(*at).load(std::memory_order_acquire); }
  static void release(u64* at, u64 value) {
    std::atomic_ref(*at).store(value, std::memory_order_release);
  }
  static bool swap(u64* at, u64 old, u64 next) {
    return std::atomic_ref(*at).compare_exchange_strong(old, next, std::memory_order_relaxed);
  }
};

std::size_t shared_bytes_of(Type record, std::size_t capacity) {
  constexpr std::size_t kMostRecords = std::size_t{1} << 30;
  if (capacity == 0 || capacity > kMostRecords)
    refuse("a pipe holds from 1 to {} records, not {}", kMostRecords, capacity);
  if (record.bytes == 0 || record.bytes > kMaxRecordBytes)
    refuse("a pipe's record has from 1 to {} bytes, not {}", kMaxRecordBytes, record.bytes);
  return sizeof(u64) * (PipeEnd::kFirstSlot + capacity * PipeEnd::slot_words(record.bytes));
}

/// Throws Error unless the host is at that end.
const PipeEnd& host_end(const PipeState& pipe, bool sends, std::size_t bytes = 0) {
  if (pipe.process.is_ancestor()) refuse("a pipe can't be used after a fork");
  if (pipe.ends != (sends ? PipeEnds::from_host : PipeEnds::to_host)) {
    refuse("only tasks can {} this pipe. For the host to do so, make it {}",
           sends ? "send to or close" : "receive from", sends ? "from_host" : "to_host");
  }
  if (bytes % pipe.record.bytes != 0)
    refuse("{} bytes are no whole number of records of {}", bytes, pipe.record.bytes);
  return pipe.on_host();
}

template <bool Sends, class Byte>
RawPipe::Transfer try_transfer(const PipeState& pipe, std::span<Byte> records) {
  const PipeEnd& end = host_end(pipe, Sends, records.size());
  std::size_t count = 0;
  const auto copy = [&](void* slot) {
    if constexpr (Sends) {
      std::memcpy(slot, &records[count * end.record_bytes], end.record_bytes);
    } else {
      std::memcpy(&records[count * end.record_bytes], slot, end.record_bytes);
    }
  };
  while (count * end.record_bytes < records.size()) {
    PipeEnd::Slot slot{};
    const PipeStatus status = end.peek<Sends>(HostMemory{}, slot);
    if (status != PipeStatus::done) return {count, status};
    count += end.claim<Sends>(HostMemory{}, slot, copy) ? 1 : 0;
  }
  return {count, PipeStatus::done};
}

/// Waits until any record moves, the pipe is closed, or the deadline has passed.
template <bool Sends, class Byte>
RawPipe::Transfer transfer_some(const PipeState& pipe, std::span<Byte> records, Seconds deadline) {
  if (!(deadline.count() >= 0))
    refuse("a deadline must be 0 or more seconds, not {}", deadline.count());
  for (const HostBackoff backoff;; backoff.pause_interruptibly()) {
    const bool is_late = backoff.elapsed() >= deadline;
    const RawPipe::Transfer moved = try_transfer<Sends>(pipe, records);
    const bool must_wait = moved.status == PipeStatus::full || moved.status == PipeStatus::empty;
    if (moved.records != 0 || !must_wait || is_late) return moved;
  }
}

}  // namespace

PipeState::PipeState(const Device& device, Type record_type, std::size_t capacity, PipeEnds sides)
    : record(record_type), ends(sides), memory_(device.allocate<u8>(0)) {
  Backend& backend = Internals::backend(device);
  const std::size_t shared_bytes = shared_bytes_of(record, capacity);
  const bool has_host = ends != PipeEnds::between_meshes;
  const RawBuffer own = device.allocate<u8>(sizeof(PipeCursors) + (has_host ? 0 : shared_bytes));
  const RawBuffer shared = has_host ? device.allocate_on_host(shared_bytes / sizeof(u64)) : own;
  auto* const cursors = static_cast<PipeCursors*>(own.address());
  memory_ = device.borrow(type_of<u8>(), cursors, sizeof(PipeCursors),
                          {.owner = std::make_shared<std::pair<RawBuffer, RawBuffer>>(own, shared),
                           .in_device_memory = true});
  on_device_ = {cursors, static_cast<u64*>(has_host ? shared.address() : cursors + 1),
                static_cast<u32>(capacity), static_cast<unsigned short>(record.bytes),
                has_host && backend.traits().is_gpu};
  on_host_ = on_device_;
  on_host_.cursors = &host_cursors_;
}

std::size_t PipeState::size() const {
  const auto read = [&](u64 PipeCursors::* cursor, PipeEnds hosts) {
    if (ends == hosts) return HostMemory::load(&(on_host_.cursors->*cursor));
    u64 value = 0;
    Internals::storage(memory_)->backend().copy_words(&value, &(on_device_.cursors->*cursor), 1);
    return value;
  };
  const u64 head = read(&PipeCursors::head, PipeEnds::to_host);
  const u64 tail = read(&PipeCursors::tail, PipeEnds::from_host) & ~kClosedTail;
  return std::min<u64>(tail - std::min(head, tail), on_host_.capacity);
}

}  // namespace detail

RawPipe::RawPipe(const Device& device, Type record, std::size_t capacity, PipeEnds ends)
    : state_(std::make_shared<detail::PipeState>(device, record, capacity, ends)) {}

Type RawPipe::record() const { return state_->record; }
std::size_t RawPipe::capacity() const { return state_->on_host().capacity; }
PipeEnds RawPipe::ends() const { return state_->ends; }
std::size_t RawPipe::size() const { return state_->size(); }

RawPipe::Transfer RawPipe::try_send_bytes(std::span<const std::byte> records) const {
  return detail::try_transfer<true>(*state_, records);
}

RawPipe::Transfer RawPipe::try_receive_bytes(std::span<std::byte> records) const {
  return detail::try_transfer<false>(*state_, records);
}

void RawPipe::send_bytes(std::span<const std::byte> records, Seconds deadline) const {
  const std::size_t each = record().bytes;
  for (std::size_t sent = 0;;) {
    const Transfer moved =
        detail::transfer_some<true>(*state_, records.subspan(sent * each), deadline);
    sent += moved.records;
    if (moved.status == PipeStatus::done) return;
    if (moved.records != 0) continue;
    const std::string progress = fmt::format("after {} of {} records", sent, records.size() / each);
    if (moved.status == PipeStatus::closed) detail::refuse("the pipe was closed, {}", progress);
    detail::refuse(
        "the pipe stayed full for {} s, {}. Something must receive from it. If a mesh does, its "
        "`drain` throws any fault that stopped it.",
        deadline.count(), progress);
  }
}

std::size_t RawPipe::receive_bytes(std::span<std::byte> records, Seconds deadline) const {
  const Transfer moved = detail::transfer_some<false>(*state_, records, deadline);
  if (moved.records != 0 || moved.status != PipeStatus::empty) return moved.records;
  detail::refuse(
      "the pipe stayed empty for {} s. Something must send to it, or close it. If a mesh does, its "
      "`drain` throws any fault that stopped it.",
      deadline.count());
}

void RawPipe::close() const {
  const detail::PipeEnd& end = detail::host_end(*state_, true);
  while (!end.try_close(detail::HostMemory{})) {
  }
}

}  // namespace reside
