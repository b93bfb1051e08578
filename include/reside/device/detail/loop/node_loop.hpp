// What a resident node does around its tasks. queue.hpp states the protocol.
#pragma once

#include <reside/device/detail/fault/loop_poll.hpp>
#include <reside/device/detail/loop/fetch.hpp>
#include <reside/device/detail/loop/kept_memory.hpp>
#include <reside/device/grid.hpp>

namespace reside::detail {

RESIDE_DEVICE const Call& running_call(const LoopLocal& loop) {
  return loop.step == Step::run_own ? loop.own.call : loop.joined;
}

RESIDE_DEVICE u64 running_ticket(const LoopLocal& loop) {
  return loop.step == Step::run_own ? loop.claim.ticket : loop.joined.route;
}

/// Callers: thread 0, like the next four.
RESIDE_DEVICE void report_activity(Activity activity) {
  atomic<kStore, kRelaxed, Scope::system>(
      reinterpret_cast<u32*>(&node_report().first.doing.activity), static_cast<u32>(activity));
}

RESIDE_DEVICE void report_lone(const Launch& launch, LoneReport::State state) {
  atomic<kStore, kRelaxed, Scope::system>(&launch.host->lone[arch::node_index()].state,
                                          static_cast<u32>(state));
}

RESIDE_DEVICE void open_loop(const Launch& launch, LoopLocal& loop) {
  const u32 node = arch::node_index();
  Alarm* alarm = &launch.device->grid.alarm;
  open_watch(alarm, &launch.host->signals);
  open_trace(launch.trace, &launch.device->tallies[node].traced);
  node_resources() = launch.resources;
  loop.claim = {launch.first_ticket + node, 0, Claim::State::unread, 0, 0};
  loop.posts = launch.posts;
  loop.unpublished = 0;
  loop.joined = launch.lone_call;
  // A launch that was queued before a fault must leave the reports as they are.
  loop.step =
      atomic<kLoad, kRelaxed, Scope::device>(&alarm->halt) != 0 ? Step::leave : Step::join_grid;
  if (launch.number == 0 && (loop.step != Step::leave || launch.lone_number == 0))
    report_lone(launch, loop.step == Step::leave ? LoneReport::refused : LoneReport::running);
  if (launch.lone_number != 0 && loop.step != Step::leave)
    atomic<kStore, kRelaxed, Scope::system>(&launch.host->lone[node].started, launch.lone_number);
  if (launch.number == 0 || loop.step == Step::leave) return;
  report_activity(Activity::unknown);
  if (node + 1 == arch::node_count() || launch.one_task_nodes == 1)
    atomic<kStore, kRelaxed, Scope::system>(&launch.host->signals.started, launch.number);
}

RESIDE_DEVICE void start_task(const LoopLocal& loop) {
  const Call& call = running_call(loop);
  Watch& watch = node_watch();
  watch.ticket = (call.header & kInitCall) != 0 ? 0 : running_ticket(loop);
  watch.deadline_ns = call.deadline_ns;
  watch.start_ns = arch::now_ns();
  watch.wrote_host = (call.header & kBorrowsCall) != 0 ? 1 : 0;
  clear_absent();
}

/// Once all of the node's threads have returned from the task.
RESIDE_DEVICE void complete_task(const Launch& launch, LoopLocal& loop, u64 result) {
  DeviceQueue& queue = *launch.device;
  const Watch& watch = node_watch();
  const u64 header = running_call(loop).header;
  const u64 ticket = running_ticket(loop);
  const bool grid = (header & kGridCall) != 0;
  const bool skipped = (header & kCancelledCall) != 0;
  if ((header & (kCancelledCall | kInitCall)) == 0) {
    Tally& tally = queue.tallies[arch::node_index()];
    atomic<kAdd, kRelaxed, Scope::device>(&tally.tasks, u64{1});
    atomic<kAdd, kRelaxed, Scope::device>(&tally.busy_ns, arch::now_ns() - watch.start_ns);
  }
  if (launch.number == 0) {
    report_lone(launch, LoneReport::absent);
    if (launch.lone_number == 0) return;
    publish_writes(watch.wrote_host != 0);
    atomic<kStore, kDataflow, Scope::system>(&launch.host->lone[arch::node_index()].ended,
                                             launch.lone_number);
    return;
  }

  Completion& completion = launch.host->completions[ticket % kQueueSlots];
  const u64 stamp = ticket << kStampShift | (grid ? kGridStamp : 0) | (skipped ? kSkippedStamp : 0);
  publish_writes(watch.wrote_host != 0);
  if (!grid || arch::node_index() == 0) {
    arch::store_pair<kDataflow, Scope::system>(completion.result, stamp | (result & 0xffffffff),
                                               stamp | result >> 32);
  }
  if (!grid || atomic<kFetchAdd, kDataflow, Scope::device>(&queue.arrivals, 1) + 1 ==
                   ++loop.posts * arch::node_count()) {
    atomic<kAdd, kDataflow, Scope::device>(&queue.counts.ended, skipped ? kOneSkipped + 1 : 1);
    // A waiting node must learn of a skip before any other news of this end.
    if (skipped) publish_writes(true);
    if (grid) atomic<kStore, kDataflow, Scope::system>(&completion.all_nodes, stamp);
    // The host is already free to reuse the slot, whose next task may even have ended.
    atomic<kMax, kDataflow, Scope::device>(&queue.done[ticket % kQueueSlots], ticket + 1);
  }
  if (loop.step != Step::run_own) return;
  if (loop.unpublished != 0)
    atomic<kStore, kDataflow, Scope::device>(&queue.counts.visible, loop.unpublished);
  loop.unpublished = 0;
  loop.claim.ticket = arch::node_count() +
                      atomic<kFetchAdd, kRelaxed, Scope::device>(&queue.counts.claimed, u64{1});
  loop.claim.state = Claim::State::unread;
}

/// The kernel. `Tasks::run(index, arguments, extra)` runs a task on this thread, retires it and
/// returns its result. `Argument` is a Launch or a LaunchWith.
template <class Tasks, class Argument>
RESIDE_DEVICE void serve(const Argument& launch) {
  arch::begin_thread();
  const u32 thread = arch::thread_index();
  const bool lone = launch.number == 0;
  auto& loop = arch::node_local<LoopLocalWith<Tasks::kExtra>, kLoopLocal>();
  if (thread == 0) open_loop(launch, loop);
  if constexpr (Tasks::kExtra != 0) {
    if (thread == 0 && (launch.lone_call.header & kExtraCall) != 0)
      loop.copy_extra(extra_of(launch));
  }
  move_kept<true>(launch.resources, thread);
  open_grid(lone ? launch.device->lone_grid : launch.device->grid, thread);
  const bool halted = loop.step == Step::leave;
  arch::sync_node();
  for (bool more = !halted; more; more = !lone && launch.one_task_nodes == 0) {
    Step step = Step::join_grid;
    if (thread < arch::kPollingLanes && !lone) {
      sync_pollers();
      step = Fetcher<Tasks::kExtra>(launch, loop, thread).fetch();
    }
    if (thread == 0) {
      loop.step = step;
      if (step != Step::leave) start_task(loop);
    }
    RESIDE_NOTE(starting = true);
    arch::sync_node();
    RESIDE_NOTE(starting = false);
    if (loop.step == Step::leave) break;
    const Call& call = running_call(loop);
    const u32 task = (call.header & kCancelledCall) != 0 ? kNoTask : task_of(call.header);
    u64 result = 0;
    {
      TraceSpan span;
      if (task != kNoTask) span.begin(TraceEvent::Kind::task, task, 0);
      arch::pass<Landmark::task_begins>();
      result = Tasks::run(task, call.arguments, loop.extra);
      arch::pass<Landmark::task_ends>();
      end_task(thread);
    }
    if (thread == 0) complete_task(launch, loop, result);
  }
  move_kept<false>(launch.resources, thread);
  if (thread < kLanes) close_sums(thread);
  if (thread == 0 && !halted && !lone) report_activity(Activity::idle);
  depart();
}

}  // namespace reside::detail
