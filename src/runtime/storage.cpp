#include "runtime/storage.hpp"

#include <pthread.h>

#include <bit>

#include "runtime/engine.hpp"

namespace reside::detail {
namespace {

/// Ranges are sorted by their size's power of two first. Those of one such class that reach an
/// address begin a bounded way before it, so a few large ranges don't slow the search.
using RegionKey = std::pair<unsigned, AddressRange>;
using RegionTable = std::map<RegionKey, Region>;

RegionKey key_of(AddressRange range) {
  return {std::bit_width(range.end - range.begin) - 1, range};
}

/// Needs the lock. It is never destroyed, since buffers may outlive static objects.
RegionTable& region_table() {
  static auto* const table = new RegionTable;
  return *table;
}

void link_overlaps(Region& region) {
  RegionTable& table = region_table();
  const AddressRange range = region.range;
  for (auto first = table.begin(); first != table.end();) {
    const unsigned size_class = first->first.first;
    const std::uintptr_t reach = std::min((std::uintptr_t{2} << size_class) - 1, range.begin);
    const auto last = table.lower_bound({size_class, {range.end, 0}});
    for (auto at = table.lower_bound({size_class, {range.begin - reach, 0}}); at != last; ++at) {
      Region& other = at->second;
      if (&other == &region || !other.range.overlaps(range)) continue;
      region.overlaps.insert(&other);
      other.overlaps.insert(&region);
      for (const Damage& damage : other.damages) region.add_damage(damage);
    }
    first = table.lower_bound({size_class + 1, {0, 0}});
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

MeshUse& Region::add_use(Engine& engine) {
  std::erase_if(uses, [](const MeshUse& use) { return use.engine.expired(); });
  return uses.emplace_back(MeshUse{&engine, engine.weak_from_this()});
}

void Region::drop_forgotten_damages() {
  std::erase_if(damages, [](const Damage& damage) { return damage.fault->forgotten(); });
}

void Region::add_damage(const Damage& damage) {
  if (damage.range.overlaps(range) && std::ranges::count(damages, damage) == 0)
    damages.push_back(damage);
  drop_forgotten_damages();
}

void add_damage(Region& region, const std::shared_ptr<SharedFault>& fault) {
  const std::scoped_lock lock(region_lock());
  region.with_overlaps([&](Region& each) { each.add_damage({region.range, fault}); });
}

Storage::Storage(Backend& backend, void* address, Axes axes, const Geometry& geometry,
                 BorrowOptions memory)
    : backend_(backend), address_(address), geometry_(geometry), memory_(std::move(memory)) {
  if (axes.size() > few_axes_.size()) many_axes_.resize(axes.size());
  Axis* kept = many_axes_.empty() ? few_axes_.data() : many_axes_.data();
  axes_ = {kept, std::ranges::copy(axes, kept).out};
  if (geometry.count == 0) return;
  const auto begin = reinterpret_cast<std::uintptr_t>(footprint().data());
  const AddressRange range{begin, begin + geometry.footprint};
  const std::scoped_lock lock(region_lock());
  region_ = &region_table()[key_of(range)];
  if (region_->storages++ != 0) return;
  region_->range = range;
  region_->uses.reserve(2);  // So that a submit needn't allocate.
  link_overlaps(*region_);
}

Storage::~Storage() {
  if (region_ == nullptr) return;
  const std::scoped_lock lock(region_lock());
  if (--region_->storages != 0) return;
  for (Region* other : region_->overlaps) other->overlaps.erase(region_);
  region_table().erase(key_of(region_->range));
}

}  // namespace reside::detail
