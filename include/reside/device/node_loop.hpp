// What a resident node does between tasks. queue.hpp states the protocol.
#pragma once

#include <reside/device/grid.hpp>

namespace reside::detail {

enum class Step : u32 { read_own, run_own, join_grid, halt };

/// The loop's state is in shared memory, so that it takes no registers from the tasks.
struct LoopLocal {
  Call running;
  Call own;  ///< The Call of the claimed ticket, once `has_own`.
  u64 claim;
  u64 joined;  ///< 1 + the ticket of the latest grid task that this node has started.
  Step step;
  bool has_own;
};

RESIDE_DEVICE LoopLocal& loop_local() { return arch::node_local<LoopLocal, kLoopLocal>(); }
RESIDE_DEVICE u64& call_word(Call& call, u32 lane) { return reinterpret_cast<u64*>(&call)[lane]; }

/// Callers: thread 0. The wait has no deadline, because an idle mesh is no mistake.
RESIDE_DEVICE Step await_step(const Launch& launch, LoopLocal& loop) {
  DeviceQueue& queue = *launch.device;
  for (u32 polls = 1;; ++polls) {
    if (loop.has_own) {
      if (DeviceScope::load_acquire(&queue.ended) >= loop.own.after) return Step::run_own;
    } else {
      const u64 visible = DeviceScope::load_acquire(&queue.visible);
      if (loop.claim < visible) return Step::read_own;
      if (loop.claim == visible) {
        const u64 submitted = SystemScope::load_acquire(&launch.host->submitted);
        if (submitted > visible) {
          DeviceScope::store_release(&queue.visible, submitted);
          return Step::read_own;
        }
        if (polls % 8 == 0 && SystemScope::load_relaxed(&launch.host->signals.stop) != 0) {
          DeviceScope::store_relaxed(&queue.grid.alarm.halt, launch.number);
        }
      }
    }
    const u64 posted = DeviceScope::load_acquire(&queue.posted);
    if (posted > loop.joined) {
      loop.joined = posted;
      return Step::join_grid;
    }
    if (polls % 8 == 0 && DeviceScope::load_relaxed(&queue.grid.alarm.halt) == launch.number)
      return Step::halt;
    arch::pause();
  }
}

/// Callers: warp 0. Leaves the next task in `running`, unless the step is to halt.
RESIDE_DEVICE void fetch_task(const Launch& launch, LoopLocal& loop, u32 lane) {
  Step step = Step::read_own;
  while (step == Step::read_own) {
    if (lane == 0) loop.step = await_step(launch, loop);
    arch::sync_warp();
    step = loop.step;
    if (step == Step::read_own) {
      call_word(loop.own, lane) =
          SystemScope::load_relaxed(&call_word(launch.host->calls[loop.claim % kQueueSlots], lane));
      if (lane == 0) loop.has_own = true;
    } else if (step == Step::run_own) {
      call_word(loop.running, lane) = call_word(loop.own, lane);
      if (loop.own.task >= kGridTask)
        call_word(launch.device->post, lane) = call_word(loop.own, lane);
    } else if (step == Step::join_grid) {
      call_word(loop.running, lane) = call_word(launch.device->post, lane);
    }
    arch::sync_warp();
  }
  if (lane != 0 || step == Step::halt) return;
  if (step == Step::run_own && loop.own.task >= kGridTask) {
    loop.joined = loop.claim + 1;
    DeviceScope::store_release(&launch.device->posted, loop.joined);
  }
  Watch& watch = node_watch();
  watch.ticket = step == Step::run_own ? loop.claim : loop.joined - 1;
  watch.deadline_ns = loop.running.deadline_ns;
  watch.start_ns = arch::now_ns();
  clear_absent();
}

/// Callers: thread 0, once all of the node's threads have returned from the task.
RESIDE_DEVICE void complete_task(const Launch& launch, LoopLocal& loop, u64 result) {
  DeviceQueue& queue = *launch.device;
  const u64 ticket = node_watch().ticket;
  Completion& completion = launch.host->completions[ticket % kQueueSlots];
  const bool grid_task = loop.running.task >= kGridTask;
  if (!grid_task || arch::node_index() == 0) SystemScope::store_relaxed(&completion.result, result);
  if (!grid_task ||
      DeviceScope::fetch_add_acq_rel(&queue.nodes_finished, 1U) + 1 == arch::node_count()) {
    if (grid_task) DeviceScope::store_relaxed(&queue.nodes_finished, 0U);
    SystemScope::store_release(&completion.next_ticket, ticket + 1);
    DeviceScope::add_release(&queue.ended, u64{1});
  }
  if (loop.step == Step::run_own) {
    loop.claim = arch::node_count() + DeviceScope::fetch_add_relaxed(&queue.claimed, u64{1});
    loop.has_own = false;
  }
}

/// The kernel. `Tasks::run(call)` runs a task on this thread, retires it and returns its result.
template <class Tasks>
RESIDE_DEVICE void serve(const Launch& launch) {
  arch::begin_thread();
  const u32 thread = arch::thread_index();
  LoopLocal& loop = loop_local();
  if (thread == 0) {
    open_watch(&launch.device->grid.alarm, &launch.host->signals, launch.number);
    node_resources() = launch.resources;
    loop.claim = launch.first_ticket + arch::node_index();
    loop.joined = launch.first_ticket;
    loop.has_own = false;
    if (arch::node_index() == 0)
      SystemScope::store_relaxed(&launch.host->signals.started, launch.number);
  }
  open_grid(launch.device->grid, thread);
  const bool stays = launch.one_task_nodes == 0;
  for (bool more = stays || arch::node_index() < launch.one_task_nodes; more; more = stays) {
    if (thread < kLanes) fetch_task(launch, loop, thread);
    RESIDE_NOTE(starting = true);
    arch::sync_node();
    RESIDE_NOTE(starting = false);
    if (loop.step == Step::halt) break;
    const u64 result = Tasks::run(loop.running);
    end_task(thread);
    if (thread == 0) complete_task(launch, loop, result);
  }
  if (thread < kLanes) close_sums(thread);
  if (thread == 0) node_report().first.doing.activity = Activity::idle;
  depart();
}

}  // namespace reside::detail
