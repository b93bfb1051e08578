#include "check/memory_model.hpp"

namespace reside::detail {
namespace {

/// How many of a ByReach's items an access of this scope has to do with.
unsigned reaches(Scope scope) { return scope == Scope::node ? 1 : 2; }

}  // namespace

std::vector<ModelThread> MemoryModel::start_node(u32 node, u32 threads, const Clock& start) const {
  std::vector<ModelThread> all(threads);
  for (u32 thread = 0; thread < threads; ++thread) {
    all[thread].id = thread_id(node, thread);
    all[thread].since = order_.now();
    all[thread].clock = start;
  }
  return all;
}

/// A thread's own clocks only grow, so a poll of an unchanged place need add no event.
void MemoryModel::absorb(ModelThread& thread, Clock& own, const Clock& other) {
  if (other.last == 0) return;
  const u64 name = u64{thread.id} * 3 + (&own == &thread.clock ? 2 : &own - thread.observed.data());
  Joined& known = joined_[(name + other.last * 0x9e3779b1) % joined_.size()];
  if (known.clock == name && known.other == other.last) return;
  known = {name, other.last};
  order_.join(own, other);
}

Clock MemoryModel::meeting_of(std::span<ModelThread> threads) {
  Clock all;
  Time previous = 0;
  for (const ModelThread& thread : threads) {
    if (std::exchange(previous, thread.clock.last) != thread.clock.last)
      order_.join(all, thread.clock);
  }
  return all;
}

void MemoryModel::node_barrier(std::span<ModelThread> threads) {
  Clock all = meeting_of(threads);
  order_.cover_node(all, node_of(threads[0].id));
  for (ModelThread& thread : threads) {
    thread.clock = all;
    thread.since = order_.now();
  }
}

void MemoryModel::warp_barrier(std::span<ModelThread> lanes) {
  Clock all = meeting_of(lanes);
  order_.cover(all, lanes[0].id, kLanes);
  for (ModelThread& lane : lanes) {
    lane.clock = all;
    lane.warp_synced = all.last;
    lane.since = order_.now();
  }
}

void MemoryModel::end_epoch(ModelThread& thread) {
  order_.cover(thread.clock, thread.id, 1);
  thread.since = order_.now();
}

void MemoryModel::fence(ModelThread& thread, MemoryOrder order, Scope scope) {
  for (unsigned reach = 0; acquires(order) && reach < reaches(scope); ++reach)
    absorb(thread, thread.clock, thread.observed[reach]);
  if (!releases(order)) return;
  end_epoch(thread);
  for (unsigned reach = 0; reach < reaches(scope); ++reach) thread.fenced[reach] = thread.clock;
  thread.fence_scope = scope;
}

void MemoryModel::read(ModelThread& thread, const void* at, MemoryOrder order, Scope scope) {
  const u32* const number = numbers_.word(reinterpret_cast<usize>(at));
  if (number == nullptr || *number == 0) return;
  const Place& place = places_[*number - 1];
  for (unsigned reach = place.node == node_of(thread.id) ? 0 : 1; reach < reaches(scope); ++reach)
    absorb(thread, acquires(order) ? thread.clock : thread.observed[reach], place.released[reach]);
}

void MemoryModel::write(ModelThread& thread, const void* at, MemoryOrder order, Scope scope,
                        bool updates) {
  const bool publishes = releases(order) || thread.fenced[0].last != 0;
  if (!publishes && updates) return;
  u32& number = numbers_.cells(reinterpret_cast<usize>(at), 4).cells[0];
  if (!publishes && number == 0) return;
  if (number == 0) {
    places_.emplace_back();
    number = places_.size();
  }
  Place& place = places_[number - 1];
  // An update passes on what it found, and so does a store by the thread that had released it.
  if (!updates && (releases(order) || place.writer != thread.id)) place.released = {};
  if (place.node != node_of(thread.id)) place.released[0] = {};
  place.node = node_of(thread.id);
  place.writer = thread.id;
  if (releases(order)) end_epoch(thread);
  for (unsigned reach = 0; reach < reaches(scope); ++reach) {
    if (order == kAcqRel) {
      place.released[reach] = thread.clock;
    } else {
      order_.join(place.released[reach], releases(order) ? thread.clock : thread.fenced[reach]);
    }
  }
}

}  // namespace reside::detail
