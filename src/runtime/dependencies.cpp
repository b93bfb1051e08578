// The part of Engine that orders work which shares memory. The device does the waiting among the
// tasks of one mesh, and the host for those of another.
#include "runtime/engine.hpp"

namespace reside::detail {
namespace {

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
  const auto use = std::ranges::find(region.uses, ended.key, &MeshUse::key);
  for (Usage usage = 0; use != region.uses.end() && usage < kUsages; ++usage) {
    if (use->tasks[usage] == ended.tasks[usage]) use->tasks[usage] = 0;
    if (use->launches[usage] == ended.launches[usage]) use->launches[usage] = 0;
  }
}

}  // namespace

bool Engine::others_are_awaited(const Request& request, std::vector<MeshUse>& awaited) const {
  std::vector<MeshUse> others;
  for (const Request::Buffer& buffer : request.buffers()) {
    if (buffer.region->fault && !buffer.region->fault->raised()) buffer.region->fault->raise();
    buffer.region->with_overlaps([&](const Region& region) {
      for (const MeshUse& use : region.uses) {
        if (use.key == this) continue;
        MeshUse part = conflicting_part(use, buffer.usage);
        if (!part.empty()) others.push_back(std::move(part));
      }
    });
  }
  if (others.empty() || others == awaited) return true;
  awaited = std::move(others);
  return false;
}

bool Engine::await_others(const Request& request, const std::vector<MeshUse>& others,
                          const std::optional<Stream>& stream, Seconds timeout) {
  const Patience patience;
  for (const MeshUse& use : others) {
    const std::shared_ptr<Engine> other = use.engine.lock();
    if (other && !other->await_use(use, Seconds::zero())) {
      if (stream && other->holds_back(*stream, use)) continue;
      if (!other->await_use(use, patience.left_of(timeout))) return false;
    }
    const std::scoped_lock lock(region_lock());
    for (const Request::Buffer& buffer : request.buffers())
      buffer.region->with_overlaps([&](Region& region) { forget_ended(region, use); });
  }
  return true;
}

TicketSet Engine::dependencies(const Request& request) const {
  TicketSet earlier;
  if (request.task->grid) return earlier;
  for (const Request::Buffer& buffer : request.buffers()) {
    buffer.region->with_overlaps([&](const Region& region) {
      const auto use = std::ranges::find(region.uses, this, &MeshUse::key);
      for (Usage usage = 0; use != region.uses.end() && usage < kUsages; ++usage) {
        if (conflict(buffer.usage, usage)) queue_.add_dependencies(use->tasks[usage], earlier);
      }
    });
  }
  return earlier;
}

void Engine::record_uses(const Request& request) {
  unsigned index = 0;
  for (const Request::Buffer& buffer : request.buffers()) {
    MeshUse& use = buffer.region->use_by(*this);
    // An ordinary write comes after all earlier uses, so it stands for them from now on.
    if (buffer.usage == kWrites) use.tasks = {};
    use.tasks[buffer.usage] = queue_.extend_chain(use.tasks[buffer.usage], index++, *buffer.region);
  }
}

bool Engine::await_use(const MeshUse& use, Seconds timeout) {
  const u64 launch = std::ranges::max(use.launches);
  if (inherited()) {
    const u64 end = TaskQueue::end_of_chain(std::ranges::max(use.tasks));
    if (queue_.first_pending() < end || !residency_->lone_has_ended(launch)) require_own_process();
    return true;
  }
  TicketSet tickets;
  Lock lock(mutex_);
  notice_fault();
  notice_stale_replay();
  for (const u64 chain : use.tasks) queue_.add_pending(chain, tickets);
  const u64 first = queue_.oldest_ticket();
  const u64 end = tickets.any() ? queue_.next_ticket() : first;
  lock.unlock();
  const Patience patience;
  for (u64 ticket = first; ticket < end; ++ticket) {
    if (tickets[ticket % kQueueSlots] && !await(ticket, patience.left_of(timeout))) return false;
  }
  if (!await_lone(launch, patience.left_of(timeout))) return false;
  settle();
  return true;
}

bool Engine::holds_back(Stream stream, const MeshUse& use) {
  const Lock lock(mutex_);
  return stream_wait_.stream == stream.handle() &&
         stream_wait_.thread == std::this_thread::get_id() &&
         stream_wait_.tickets >= TaskQueue::end_of_chain(std::ranges::max(use.tasks)) &&
         stream_wait_.launches >= std::ranges::max(use.launches);
}

void Engine::note_stream_wait(Stream stream) {
  stream_wait_ = {stream.handle(), std::this_thread::get_id(), queue_.next_ticket(), lone_count_};
}

void Engine::share_fault(Region& region, const std::shared_ptr<SharedFault>& fault) {
  const std::scoped_lock lock(region_lock());
  region.with_overlaps([&](Region& each) { each.fault = fault; });
}

}  // namespace reside::detail
