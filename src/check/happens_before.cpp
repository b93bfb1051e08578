#include "check/happens_before.hpp"

#include <algorithm>
#include <utility>

namespace reside::detail {
namespace {

using Barriers = std::vector<Time>;

bool includes(const Barriers& whole, const Barriers& part) {
  if (part.size() > whole.size()) return false;
  Time lacking = 0;
  for (std::size_t node = 0; node < part.size(); ++node) lacking |= whole[node] - part[node];
  return lacking >> 63 == 0;
}

}  // namespace

Time HappensBefore::add(Event event) {
  if (events_.size() < kEventsKept) {
    events_.push_back(event);
  } else {
    events_[(now_ - 1) % kEventsKept] = event;
  }
  return now_++;
}

void HappensBefore::join(Clock& clock, const Clock& other) {
  if (other.last == 0 || other.last == clock.last) return;
  clock.last = clock.last == 0 ? other.last : add({{clock.last, other.last}, 0, 0, 0});
  if (!other.barriers || other.barriers == clock.barriers) return;
  if (!clock.barriers || includes(*other.barriers, *clock.barriers)) {
    clock.barriers = other.barriers;
  } else if (!includes(*clock.barriers, *other.barriers)) {
    Barriers both = *clock.barriers;
    both.resize(std::max(both.size(), other.barriers->size()));
    std::ranges::transform(*other.barriers, both, both.begin(), std::ranges::max);
    clock.barriers = std::make_shared<Barriers>(std::move(both));
  }
}

void HappensBefore::cover(Clock& clock, ThreadId first, u32 count) {
  clock.last = add({{clock.last, 0}, first, count, 0});
}

void HappensBefore::cover_node(Clock& clock, u32 node) {
  cover(clock, thread_id(node, 0), kMaxThreads);
  Barriers barriers = clock.barriers ? *clock.barriers : Barriers();
  barriers.resize(std::max<std::size_t>(barriers.size(), node + 1));
  barriers[node] = clock.last;
  clock.barriers = std::make_shared<Barriers>(std::move(barriers));
}

bool HappensBefore::has(const Clock& clock, Epoch epoch) {
  if (clock.by_barriers_has(epoch)) return true;
  Answer& known = answers_[(clock.last * 0x9e3779b1 + epoch.thread) % answers_.size()];
  if (known.from != clock.last || known.thread != epoch.thread || known.found < epoch.since)
    known = {clock.last, epoch.thread, search(clock.last, epoch)};
  return known.found != 0;
}

/// Breadth first, since the event that orders an access is seldom many steps back.
Time HappensBefore::search(Time from, Epoch epoch) {
  ++searches_;
  frontier_.assign(1, from);
  for (std::size_t next = 0; next < frontier_.size(); ++next) {
    const Time time = frontier_[next];
    if (time < epoch.since) continue;
    if (now_ - time > kEventsKept) return time;
    Event& event = events_[(time - 1) % kEventsKept];
    if (epoch.thread - event.first < event.count) return time;
    if (std::exchange(event.search, searches_) != searches_)
      frontier_.insert(frontier_.end(), {event.after[1], event.after[0]});
  }
  return 0;
}

}  // namespace reside::detail
