#include "runtime/task_queue.hpp"

#include "runtime/internals.hpp"

namespace reside::detail {
namespace {

using State = Outcome::State;

void publish(u64& word, u64 value) {
  std::atomic_ref(word).store(value, std::memory_order_release);
}
void prefetch_to_write(const u64* at) {
#ifdef __x86_64__
  asm("prefetchw %0" ::"m"(*at));  // The builtin gives this only with a -march that has it.
#else
  __builtin_prefetch(at, 1);
#endif
}

u64* words_of(Slot& slot) { return reinterpret_cast<u64*>(&slot); }

}  // namespace

TaskQueue::TaskQueue(HostQueue& shared, u64 first_ticket, unsigned nodes, u32 most_buffers)
    : shared_(shared),
      entries_(kQueueSlots),
      most_buffers_(most_buffers),
      held_(std::size_t{kQueueSlots} * most_buffers),
      links_(held_.size()),
      named_(kQueueSlots),
      pinned_end_(nodes),
      next_(first_ticket),
      oldest_(first_ticket) {
  // As if the lap before had run.
  for (u64 ticket = first_ticket - kQueueSlots; ticket != first_ticket; ++ticket) {
    std::fill_n(words_of(shared.slots[ticket % kQueueSlots]), kHeadWords, lap_of(ticket));
    const u64 stamp = ticket << kStampShift;
    shared.completions[ticket % kQueueSlots] = {{stamp, stamp}, stamp};
  }
  shared.submitted = 2 * first_ticket;
}

/// Tickets retire in order, so a task can take over the hold of the one before, which saves two
/// atomic updates.
u32 TaskQueue::hold_buffers(u64 ticket, const Request& request) {
  std::shared_ptr<Storage>* held = &held_[row(ticket)];
  std::shared_ptr<Storage>* before = &held_[row(ticket - 1)];
  u32 count = 0;
  request.each_buffer([&](const std::shared_ptr<Storage>& storage) {
    if (before[count] == storage) {
      held[count] = std::move(before[count]);
    } else {
      held[count] = storage;
    }
    ++count;
  });
  return count;
}

void TaskQueue::add_from(u64 first, u64 chain, TicketSet& tickets) const {
  for (first = std::max(first, oldest_ticket()); end_of_chain(chain) > first;) {
    const u64 ticket = end_of_chain(chain) - 1;
    if (!ending(ticket)) tickets.insert(ticket);
    chain = links_[row(ticket) + chain % kLinksPerTicket].earlier;
  }
}

std::vector<Region*> TaskQueue::unfinished_regions() const {
  std::vector<Region*> regions;
  for (u64 ticket = oldest_ticket(); ticket < next_; ++ticket) {
    if (const std::optional<Ending> end = ending(ticket);
        end && (!end->skipped || entry(ticket).outcome->cancel_asked))
      continue;
    for (const Link& link : std::span(links_).subspan(row(ticket), entry(ticket).regions))
      regions.push_back(link.region);
  }
  return regions;
}

Outcome& TaskQueue::push(const Request& request, u64 launch, TicketSet& follows,
                         const TicketSet& named, bool cancelled) {
  Outcome& outcome = outcomes_.take();
  outcome.holders.store(1, std::memory_order_relaxed);
  outcome.type = request.service != nullptr ? Scalar::u64 : request.task->result.scalar;
  outcome.state = State::pending;
  outcome.cancel_asked = cancelled;
  outcome.has_buffers = request.has_buffers;

  const u64 ticket = next_++;
  const u64 at = ticket % kQueueSlots;
  const u32 buffers = request.has_buffers ? hold_buffers(ticket, request) : 0;

  const u64 oldest = oldest_ticket();
  const u64 awaited = request.task->grid ? ticket : barrier_end_;
  u64 header =
      request.call.header | (awaited > oldest ? kWaitsCall : 0) | (cancelled ? kCancelledCall : 0);
  const std::optional<unsigned>& node = request.options->node;
  const u64 pinned_end = node ? std::exchange(pinned_end_[*node], next_) : 0;
  u64* words = words_of(shared_.slots[at]);
  if (pinned_end > oldest) follows.insert(pinned_end - 1);
  if (!follows.empty()) {
    header |= kFollowsCall;
    named_[at] = named;
    static_assert(sizeof(TicketSet::Words) == sizeof(Slot::follows));
    std::ranges::copy(follows.words(), words + kCallWords);
  }
  if ((header & (kGridCall | kInitCall)) != 0) barrier_end_ = next_;
  if (request.task->grid) ++grid_tasks_;

  const u64 lap = lap_of(ticket);
  const Route route{static_cast<unsigned short>(launch),
                    static_cast<unsigned short>(ticket - awaited),
                    static_cast<unsigned short>(node.value_or(0)), 0};
  entries_[at] = {
      request.task,        &outcome, launch, request.call.deadline_ns, header | lap, buffers,
      request.buffer_count};
  // The head goes last, since a node that has it reads the rest.
  for (u32 word = 0; const u64 value : request.extra_words())
    publish(extra_words(shared_, ticket)[word++], value);
  constexpr u32 kFirst = kCallWords - kCallArguments;
  for (u32 word = std::clamp(request.words, kHeadWords, kCallWords); word-- > kFirst;)
    publish(words[word],
            with_lap(word < request.words ? request.call.arguments[word - kFirst] : 0, lap));
  publish(words[2], std::bit_cast<u64>(route) | lap);
  publish(words[1], request.call.deadline_ns | lap);
  publish(words[0], header | lap);
  publish(shared_.submitted, 2 * next_);

  // The device's reads have taken the slots' lines from this core.
  constexpr u64 kAhead = 8;
  const u64* coming = words_of(shared_.slots[(ticket + kAhead) % kQueueSlots]);
  prefetch_to_write(coming);
  prefetch_to_write(coming + kHeadWords / 2);
  return outcome;
}

void TaskQueue::close() { publish(shared_.submitted, 2 * next_ + 1); }

std::optional<TaskQueue::Ending> TaskQueue::ending(u64 ticket) const {
  Completion& completion = shared_.completions[ticket % kQueueSlots];
  const auto read = [](u64& word) { return std::atomic_ref(word).load(std::memory_order_acquire); };
  const auto stamped = [&](u64 word) { return (word ^ ticket << kStampShift) >> kStampShift == 0; };
  const u64 low = read(completion.result[0]);
  const u64 high = read(completion.result[1]);
  if (!stamped(low) || !stamped(high)) return std::nullopt;
  if ((low & kGridStamp) != 0 && !stamped(read(completion.all_nodes))) return std::nullopt;
  return Ending{high << 32 | (low & 0xffffffff), (low & kSkippedStamp) != 0};
}

u64 TaskQueue::first_pending() const {
  u64 ticket = oldest_ticket();
  while (ticket < next_ && ending(ticket)) ++ticket;
  return ticket;
}

bool TaskQueue::retire(std::span<std::shared_ptr<Storage>> room) {
  for (u64 ticket = oldest_ticket(); ticket < next_; ++ticket) {
    const std::optional<Ending> end = ending(ticket);
    if (!end) break;
    Outcome& outcome = *entry(ticket).outcome;
    for (std::shared_ptr<Storage>& buffer :
         std::span(held_).subspan(row(ticket), entry(ticket).buffers)) {
      if (!buffer) continue;
      if (room.empty()) return true;
      room.front() = std::move(buffer);
      room = room.subspan(1);
    }
    outcome.bits = end->bits;
    outcome.state = end->skipped ? State::cancelled : State::done;
    // A slot's third word must not keep a stamp for so long that it comes round again.
    if (!entry(ticket).task->grid && ticket / kQueueSlots % 65536 == 0)
      publish(shared_.completions[ticket % kQueueSlots].all_nodes, ticket << kStampShift);
    oldest_.store(ticket + 1, std::memory_order_release);
  }
  return false;
}

void TaskQueue::skip(u64 ticket) {
  const u64 at = ticket % kQueueSlots;
  publish(shared_.slots[at].call.header, entries_[at].header | kCancelledCall);
}

void TaskQueue::cancel(u64 first, u64 end) {
  TicketSet marked;
  first = std::max(first, oldest_ticket());
  for (u64 ticket = first; ticket < next_; ++ticket) {
    const u64 at = ticket % kQueueSlots;
    const bool follows = (entries_[at].header & kFollowsCall) != 0 && named_[at].intersects(marked);
    const std::optional<Ending> ended = ending(ticket);
    if ((ticket < end || follows) && (!ended || ended->skipped)) marked.insert(ticket);
  }
  for (u64 ticket = next_; ticket-- > first;) {
    if (!marked.contains(ticket)) continue;
    entry(ticket).outcome->cancel_asked = true;
    skip(ticket);
  }
}

void TaskQueue::skip_all() {
  for (u64 ticket = next_; ticket-- > oldest_ticket();) skip(ticket);
}

void TaskQueue::abandon(State otherwise) {
  for (u64 ticket = oldest_ticket(); ticket < next_; ++ticket) {
    Outcome& outcome = *entry(ticket).outcome;
    const std::optional<Ending> end = ending(ticket);
    outcome.bits = end ? end->bits : 0;
    outcome.state = end && !end->skipped          ? State::done
                    : end && outcome.cancel_asked ? State::cancelled
                                                  : otherwise;
  }
  oldest_.store(next_, std::memory_order_release);
}

void TaskQueue::drop_buffers() { std::ranges::fill(held_, nullptr); }

}  // namespace reside::detail
