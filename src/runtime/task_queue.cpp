#include "runtime/task_queue.hpp"

#include <atomic>

namespace reside::detail {

const std::shared_ptr<Outcome>& TaskQueue::push(const Interface::Task& task, Call& call,
                                                Held& held) {
  Slot& slot = slots_[next_ % kQueueSlots];
  // The slot's Outcome is reused unless someone still has the ticket from a lap ago.
  if (slot.outcome.use_count() != 1) slot.outcome = std::make_shared<Outcome>();
  slot.outcome->type = task.result.scalar;
  slot.task = &task;
  slot.held.swap(held);

  call.task = task.index + (task.grid ? kGridTask : 0);
  call.after = task.grid ? next_ : after_last_barrier_;
  shared_.calls[next_ % kQueueSlots] = call;
  ++next_;
  if (task.grid || next_ == 1) after_last_barrier_ = next_;
  std::atomic_ref(shared_.submitted).store(next_, std::memory_order_release);
  return slot.outcome;
}

bool TaskQueue::ended(u64 ticket) const {
  return std::atomic_ref(shared_.completions[ticket % kQueueSlots].next_ticket)
             .load(std::memory_order_acquire) > ticket;
}

u64 TaskQueue::first_pending() const {
  u64 ticket = oldest_;
  while (ticket < next_ && ended(ticket)) ++ticket;
  return ticket;
}

bool TaskQueue::retire(Held& held) {
  while (oldest_ < next_ && ended(oldest_)) {
    Slot& slot = slots_[oldest_ % kQueueSlots];
    slot.outcome->bits = shared_.completions[oldest_ % kQueueSlots].result;
    ++oldest_;
    if (slot.held[0]) {
      slot.held.swap(held);
      return true;
    }
  }
  return false;
}

Value TaskQueue::result(u64 ticket, const Outcome& outcome) const {
  return Value::from_bits(outcome.type, ticket < oldest_
                                            ? outcome.bits
                                            : shared_.completions[ticket % kQueueSlots].result);
}

}  // namespace reside::detail
