#include "runtime/storage.hpp"

#include <pthread.h>

#include <bit>

#include "runtime/engine.hpp"

namespace reside::detail {
namespace {

/// Ranges are sorted by their size's power of two first. Those of one such class that reach an
/// address begin a bounded way before it, so a few large ranges don't slow the search.
struct AddressRange {
  auto operator<=>(const AddressRange&) const = default;

  unsigned size_class;
  std::uintptr_t begin;
  std::uintptr_t end;
};

AddressRange range_of(const Memory& memory, std::size_t bytes) {
  const auto begin = reinterpret_cast<std::uintptr_t>(memory.address());
  return {static_cast<unsigned>(std::bit_width(bytes)) - 1, begin, begin + bytes};
}

using RegionTable = std::map<AddressRange, Region>;

/// Needs the lock. It is never destroyed, since buffers may outlive static objects.
RegionTable& region_table() {
  static auto* const table = new RegionTable;
  return *table;
}

void link_overlaps(const AddressRange& range, Region& region) {
  RegionTable& table = region_table();
  for (auto first = table.begin(); first != table.end();) {
    const unsigned size_class = first->first.size_class;
    const std::uintptr_t reach = std::min((std::uintptr_t{2} << size_class) - 1, range.begin);
    const auto last = table.lower_bound({size_class, range.end, 0});
    for (auto at = table.lower_bound({size_class, range.begin - reach, 0}); at != last; ++at) {
      Region& other = at->second;
      if (&other == &region || at->first.end <= range.begin) continue;
      region.overlaps.insert(&other);
      other.overlaps.insert(&region);
      if (other.fault && !other.fault->forgotten()) region.fault = other.fault;
    }
    first = table.lower_bound({size_class + 1, 0, 0});
  }
}

void lock_regions() { region_lock().lock(); }
void unlock_regions() { region_lock().unlock(); }

[[maybe_unused]] const int region_fork_handlers =
    pthread_atfork(lock_regions, unlock_regions, unlock_regions);

}  // namespace

SpinLock& region_lock() {
  alignas(64) static constinit SpinLock lock;
  return lock;
}

MeshUse& Region::use_by(Engine& engine) {
  const auto found = std::ranges::find(uses, &engine, &MeshUse::key);
  if (found != uses.end()) return *found;
  std::erase_if(uses, [](const MeshUse& use) { return use.engine.expired(); });
  return uses.emplace_back(MeshUse{&engine, engine.weak_from_this()});
}

Storage::Storage(std::unique_ptr<Memory> memory, std::size_t bytes)
    : memory_(std::move(memory)), bytes_(bytes) {
  if (bytes == 0) return;
  const AddressRange range = range_of(*memory_, bytes);
  const std::scoped_lock lock(region_lock());
  region_ = &region_table()[range];
  if (region_->storages++ != 0) return;
  region_->uses.reserve(2);  // So that a submit needn't allocate.
  link_overlaps(range, *region_);
}

Storage::~Storage() {
  if (region_ == nullptr) return;
  const std::scoped_lock lock(region_lock());
  if (--region_->storages != 0) return;
  for (Region* other : region_->overlaps) other->overlaps.erase(region_);
  region_table().erase(range_of(*memory_, bytes_));
}

}  // namespace reside::detail
