// The host's side of the task queue, whose protocol is in <reside/detail/abi/queue.hpp>.
#pragma once

#include "runtime/outcome_pool.hpp"
#include "runtime/request.hpp"
#include "runtime/ticket_set.hpp"

namespace reside::detail {

/// The caller serialises all calls but `ending` and `ended`.
class TaskQueue {
 public:
  struct Entry {
    const Interface::Task* task = nullptr;
    Outcome* outcome = nullptr;
    u64 launch = 0;
    u64 deadline_ns = 0;
    u64 header = 0;  ///< As the slot has it.
    u32 buffers = 0;
    u32 regions = 0;
  };

  struct Ending {
    u64 bits;
    bool skipped;
  };

  TaskQueue(HostQueue& shared, u64 first_ticket, unsigned nodes, u32 most_buffers);

  u64 next_ticket() const { return next_; }
  u64 grid_tasks() const { return grid_tasks_; }

  /// Tickets below this are retired: their ends are in their Outcomes, and their slots are free.
  u64 oldest_ticket() const { return oldest_.load(std::memory_order_acquire); }
  u64 size() const { return next_ - oldest_ticket(); }

  /// Whether a grid or init task from `ticket` on has not been retired.
  bool has_barrier_from(u64 ticket) const {
    return barrier_end_ > std::max(ticket, oldest_ticket());
  }

  /// The tasks that use one region in one way form a chain, from the latest back, whose links are
  /// kept here. A chain is named by its latest link, and 0 is the empty one. This adds the next
  /// ticket to a chain, for the `index`th of its request's buffers, and returns the new name.
  u64 extend_chain(u64 chain, unsigned index, Region& region) {
    links_[row(next_) + index] = {&region, chain};
    return (next_ + 1) * kLinksPerTicket + index;
  }

  /// 1 + its latest ticket.
  static u64 end_of_chain(u64 chain) { return chain / kLinksPerTicket; }

  /// Adds the chain's tickets that have not ended.
  void add_pending(u64 chain, TicketSet& tickets) const { add_from(0, chain, tickets); }

  /// The same, less those that every new task comes after anyway.
  void add_dependencies(u64 chain, TicketSet& tickets) const {
    if (chain != 0) add_from(barrier_end_, chain, tickets);
  }

  /// The regions of the tasks that have no result.
  std::vector<Region*> unfinished_regions() const;

  /// The size must be below kQueueSlots. The task comes after those in `follows`, which this
  /// changes, and is cancelled along with those of them in `named`. The Outcome has one hold, for
  /// the caller.
  Outcome& push(const Request& request, u64 launch, TicketSet& follows, const TicketSet& named,
                bool cancelled);

  /// Says that the latest launch gets no further task.
  void close();

  /// Empty before the task has ended, and again once its slot is reused.
  std::optional<Ending> ending(u64 ticket) const;
  bool ended(u64 ticket) const { return ending(ticket) || oldest_ticket() > ticket; }

  /// The first ticket that has not ended, or next_ticket().
  u64 first_pending() const;

  /// Retires ended tickets in order, and moves their buffers into `room`, for the caller to drop
  /// outside its lock. Returns whether it stopped for lack of room.
  bool retire(std::span<std::shared_ptr<Storage>> room);

  /// Marks the tickets from `first` to below `end`, and those that come after any of them.
  void cancel(u64 first, u64 end);

  /// Makes the nodes skip every task, as the first step to abandoning them.
  void skip_all();

  /// Retires every ticket. One that has no result and was not cancelled ends in `otherwise`.
  void abandon(Outcome::State otherwise);
  void drop_buffers();

  /// For a ticket that is not retired.
  const Entry& entry(u64 ticket) const { return entries_[ticket % kQueueSlots]; }

 private:
  struct Link {
    Region* region;
    u64 earlier;
  };

  static constexpr u64 kLinksPerTicket = std::bit_ceil(kMaxBuffers);

  /// Where a ticket's part of `held_` and `links_` begins.
  u64 row(u64 ticket) const { return ticket % kQueueSlots * most_buffers_; }

  void add_from(u64 first, u64 chain, TicketSet& tickets) const;
  u32 hold_buffers(u64 ticket, const Request& request);
  void skip(u64 ticket);

  HostQueue& shared_;
  OutcomePool outcomes_;
  std::vector<Entry> entries_;
  u32 most_buffers_;
  std::vector<std::shared_ptr<Storage>> held_;  ///< The buffers that tasks keep alive.
  std::vector<Link> links_;
  std::vector<TicketSet> named_;  ///< Valid where the header has kFollowsCall.
  std::vector<u64> pinned_end_;   ///< For each node, 1 + the latest ticket that was pinned to it.
  u64 next_;
  u64 barrier_end_ = 0;  ///< 1 + the ticket of the latest grid or init task.
  u64 grid_tasks_ = 0;
  alignas(64) std::atomic<u64> oldest_;
};

}  // namespace reside::detail
