#include "runtime/monitor.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <span>

namespace reside::detail {
namespace {

/// Null if the system gives none.
MonitorTable* own_table() {
  // No lock, which a fork could copy while it is held.
  static constinit std::atomic<MonitorTable*> latest = nullptr;
  MonitorTable* known = latest;
  if (known != nullptr && known->process == getpid()) return known;
  const int file = memfd_create(kMonitorName, MFD_CLOEXEC);
  if (file < 0) return nullptr;
  const bool is_ready = fchmod(file, S_IRUSR) == 0 && ftruncate(file, sizeof(MonitorTable)) == 0;
  void* const memory =
      is_ready ? mmap(nullptr, sizeof(MonitorTable), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
               : MAP_FAILED;
  if (memory != MAP_FAILED) {
    auto* const made = static_cast<MonitorTable*>(memory);
    made->version = kMonitorVersion;
    made->process = getpid();
    if (latest.compare_exchange_strong(known, made)) return made;
    munmap(memory, sizeof(MonitorTable));
  }
  close(file);
  return memory != MAP_FAILED ? known : nullptr;
}

void copy_text(std::span<char> to, std::string_view text) { text.copy(to.data(), to.size() - 1); }

}  // namespace

Monitored::Monitored(MonitorRow::Kind kind, std::string_view name, std::string_view device,
                     unsigned nodes) {
  static constinit std::atomic<u64> serial = 0;
  MonitorTable* const table = own_table();
  for (MonitorRow& row : table != nullptr ? table->rows : std::span<MonitorRow>()) {
    auto unused = MonitorRow::Kind::unused;
    if (!std::atomic_ref(row.kind).compare_exchange_strong(unused, MonitorRow::Kind::claimed))
      continue;
    row_ = &row;
    break;
  }
  std::memset(&row_->state, 0, sizeof(MonitorRow) - offsetof(MonitorRow, state));
  row_->serial = ++serial;
  copy_text(row_->name, name);
  copy_text(row_->device, device);
  row_->nodes = nodes;
  std::atomic_ref(row_->kind).store(kind);
}

Monitored::~Monitored() { std::atomic_ref(row_->kind).store(MonitorRow::Kind::unused); }

void Monitored::note_fault(std::string_view message) const {
  copy_text(row_->fault, message.substr(0, message.find('\n')));
  row_->state = MonitorRow::State::faulted;
}

}  // namespace reside::detail
