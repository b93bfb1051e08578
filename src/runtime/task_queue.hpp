// The host's side of the task queue, whose protocol is in <reside/device/queue.hpp>.
#pragma once

#include <array>

#include "backend/backend.hpp"

namespace reside::detail {

/// Where a ticket's result stays once its slot is reused.
struct Outcome {
  Scalar type = Scalar::none;
  u64 bits = 0;
};

/// The buffers that a task keeps alive.
using Held = std::array<std::shared_ptr<Memory>, kArgumentWords / 2>;

/// The caller serialises all calls but `ended`.
class TaskQueue {
 public:
  struct Slot {
    const Interface::Task* task = nullptr;
    std::shared_ptr<Outcome> outcome;
    Held held;
  };

  explicit TaskQueue(HostQueue& shared) : shared_(shared), slots_(kQueueSlots) {}

  u64 next_ticket() const { return next_; }

  /// Tickets below this are retired: their results are in their Outcomes, and their slots are free.
  u64 oldest_ticket() const { return oldest_; }
  u64 size() const { return next_ - oldest_; }

  /// The size must be below kQueueSlots. `call` has its arguments and deadline.
  const std::shared_ptr<Outcome>& push(const Interface::Task& task, Call& call, Held& held);

  bool ended(u64 ticket) const;

  /// The first ticket that has not ended, or next_ticket().
  u64 first_pending() const;

  /// Retires ended tickets in order, and stops after one that held buffers. Those go into `held`,
  /// for the caller to drop outside its lock. Returns whether there were any.
  bool retire(Held& held);

  /// For a ticket that has ended.
  Value result(u64 ticket, const Outcome& outcome) const;

  /// For a ticket that is not retired.
  const Slot& slot(u64 ticket) const { return slots_[ticket % kQueueSlots]; }
  const Call& call(u64 ticket) const { return shared_.calls[ticket % kQueueSlots]; }

 private:
  HostQueue& shared_;
  std::vector<Slot> slots_;
  u64 next_ = 0;
  u64 oldest_ = 0;
  u64 after_last_barrier_ = 0;  ///< 1 + the ticket of the latest grid or init task.
};

}  // namespace reside::detail
