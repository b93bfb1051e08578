// The part of Engine that orders work which shares memory. The device does the waiting among the
// tasks of one mesh, and MemoryWait for those of another.
#include "runtime/engine.hpp"

namespace reside::detail {

/// If it returns true, the request must be pushed next, after the tickets in `earlier`.
bool Engine::claim_buffers(const Request& request, MemoryWait& wait, TicketSet& earlier) {
  if (request.buffer_count == 0) return true;
  const std::scoped_lock regions(region_lock());
  if (!wait.is_over(request, *this)) return false;
  add_dependencies(request, earlier);
  for (unsigned index = 0; const Request::Buffer& buffer : request.buffers()) {
    MeshUse& use = buffer.region->use_by(*this);
    // An ordinary write comes after all earlier uses, so it stands for them from now on.
    if (buffer.usage == kWrites) use.tasks = {};
    use.tasks[buffer.usage] = queue_.extend_chain(use.tasks[buffer.usage], index++, *buffer.region);
  }
  return true;
}

/// It needs the regions' lock.
void Engine::add_dependencies(const Request& request, TicketSet& earlier) const {
  if (request.task->grid) return;
  for (const Request::Buffer& buffer : request.buffers()) {
    buffer.region->with_overlaps([&](Region& region) {
      const MeshUse* use = region.find_use(this);
      for (Usage usage = 0; use != nullptr && usage < kUsages; ++usage) {
        if (conflict(buffer.usage, usage)) queue_.add_dependencies(use->tasks[usage], earlier);
      }
    });
  }
}

bool Engine::await_use(const MeshUse& use, Seconds timeout) {
  // A forked child can read the queue, which nothing changes there, but can't wait.
  Lock lock(mutex_, std::defer_lock);
  if (!inherited()) {
    lock.lock();
    check_for_fault();
    check_for_stale_replay();
  }
  TicketSet tickets;
  for (const u64 chain : use.tasks) queue_.add_pending(chain, tickets);
  const u64 launch = std::ranges::max(use.launches);
  if (inherited()) {
    if (!tickets.empty() || !(state_.has_stopped() || loaded_->lone_has_ended(launch)))
      refuse_inherited_mesh();
    return true;
  }
  const u64 first = queue_.oldest_ticket();
  const u64 end = tickets.empty() ? first : queue_.next_ticket();
  lock.unlock();
  const HostBackoff backoff;
  for (u64 ticket = first; ticket < end; ++ticket) {
    if (tickets.contains(ticket) && !await(ticket, backoff.left_of(timeout))) return false;
  }
  if (!await_lone(launch, backoff.left_of(timeout))) return false;
  settle();
  return true;
}

bool Engine::holds_back(Stream stream, const MeshUse& use) {
  const Lock lock(mutex_);
  return stream_waits_for(stream, TaskQueue::end_of_chain(std::ranges::max(use.tasks)),
                          std::ranges::max(use.launches));
}

bool Engine::stream_waits_for(Stream stream, u64 tickets, u64 launches) const {
  return stream_wait_.stream == stream.handle() &&
         stream_wait_.thread == std::this_thread::get_id() && stream_wait_.tickets >= tickets &&
         stream_wait_.launches >= launches;
}

void Engine::note_stream_wait(Stream stream) {
  stream_wait_ = {stream.handle(), std::this_thread::get_id(), queue_.next_ticket(), lone_.count()};
}

}  // namespace reside::detail
