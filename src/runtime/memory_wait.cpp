#include "runtime/memory_wait.hpp"

#include "runtime/engine.hpp"

namespace reside::detail {
namespace {

u64 waits_begun = 0;  ///< Guarded by the regions' lock.

/// The part of another mesh's use that must end before one of this kind.
MeshUse conflicting_part(const MeshUse& use, Usage usage) {
  MeshUse part{use.key, {}};
  for (Usage other = 0; other < kUsages; ++other) {
    if (!conflict(usage, other)) continue;
    part.tasks[other] = use.tasks[other];
    part.launches[other] = use.launches[other];
  }
  if (!part.empty()) part.engine = use.engine;
  return part;
}

/// So that later submits needn't look at that mesh again.
void forget_ended(Region& region, const MeshUse& ended) {
  MeshUse* use = region.find_use(ended.key);
  for (Usage usage = 0; use != nullptr && usage < kUsages; ++usage) {
    if (use->tasks[usage] == ended.tasks[usage]) use->tasks[usage] = 0;
    if (use->launches[usage] == ended.launches[usage]) use->launches[usage] = 0;
  }
}

}  // namespace

bool MemoryWait::is_over(const Request& request, const Engine& engine) {
  const auto is_plain = [&](const Request::Buffer& buffer) {
    return buffer.region->concerns_only(&engine);
  };
  return (number_ == 0 && std::ranges::all_of(request.buffers(), is_plain)) ||
         look_closely(request, engine);
}

/// A reservation that a forked child has from its parent would never end.
bool MemoryWait::is_reserved_earlier(const Region& region, Usage usage) const {
  return std::ranges::any_of(region.reservations, [&](const Reservation& other) {
    return (number_ == 0 || other.number < number_) && conflict(usage, other.usage) &&
           !other.process.is_ancestor();
  });
}

bool MemoryWait::look_closely(const Request& request, const Engine& engine) {
  std::vector<MeshUse> others;
  bool behind = false;
  for (const Request::Buffer& buffer : request.buffers()) {
    buffer.region->drop_forgotten_damages();
    for (const Damage& damage : buffer.region->damages) {
      if (!damage.fault->raised()) damage.fault->raise();
    }
    buffer.region->with_overlaps([&](const Region& region) {
      behind = behind || is_reserved_earlier(region, buffer.usage);
      for (const MeshUse& use : region.uses) {
        if (use.key == &engine) continue;
        MeshUse part = conflicting_part(use, buffer.usage);
        if (!part.empty()) others.push_back(std::move(part));
      }
    });
  }
  // What is still there after a wait is left to the request's stream.
  if (!behind && (others.empty() || others == awaited_)) {
    end();
    return true;
  }
  awaited_ = std::move(others);
  if (number_ != 0) return false;
  number_ = ++waits_begun;
  for (const Request::Buffer& buffer : request.buffers()) {
    reserved_.push_back(buffer.region);
    buffer.region->reservations.push_back({number_, buffer.usage});
  }
  return false;
}

void MemoryWait::end() {
  for (Region* region : reserved_)
    std::erase_if(region->reservations, [&](const auto& each) { return each.number == number_; });
  reserved_.clear();
  awaited_.clear();
  number_ = 0;
}

bool MemoryWait::wait(const Request& request, const std::optional<Stream>& stream,
                      Seconds timeout) {
  const HostBackoff backoff;
  const auto for_each_region = [&](const auto& visit) {
    const std::scoped_lock lock(region_lock());
    for (const Request::Buffer& buffer : request.buffers())
      buffer.region->with_overlaps([&](Region& region) { visit(region, buffer.usage); });
  };
  const auto give_up = [&] {
    awaited_.clear();
    return false;
  };
  for (const MeshUse& use : awaited_) {
    const std::shared_ptr<Engine> other = use.engine.lock();
    if (other && !other->await_use(use, Seconds::zero())) {
      if (stream && other->holds_back(*stream, use)) continue;
      if (!other->await_use(use, backoff.left_of(timeout))) return give_up();
    }
    for_each_region([&](Region& region, Usage /*usage*/) { forget_ended(region, use); });
  }
  for (;; backoff.pause_interruptibly()) {
    bool behind = false;
    for_each_region([&](const Region& region, Usage usage) {
      behind = behind || is_reserved_earlier(region, usage);
    });
    if (!behind) return true;
    if (backoff.left_of(timeout) <= Seconds::zero()) return give_up();
  }
}

void await_users(const Storage& storage) {
  Region* region = storage.region();
  if (region == nullptr) return;
  std::vector<MeshUse> uses;
  std::unique_lock lock(region_lock());
  region->with_overlaps(
      [&](const Region& each) { uses.insert(uses.end(), each.uses.begin(), each.uses.end()); });
  lock.unlock();
  for (const MeshUse& use : uses) {
    if (const std::shared_ptr<Engine> engine = use.engine.lock())
      engine->await_use(use, Seconds::max());
  }
  lock.lock();
  region->drop_forgotten_damages();
  if (!region->damages.empty()) region->damages.front().fault->raise();
}

}  // namespace reside::detail
