#include "backend/cpu/fiber_node.hpp"

#include <unistd.h>

#include <chrono>
#include <cstring>

#include "backend/cpu/preemption.hpp"
#include "backend/cpu/printing.hpp"

namespace reside::detail {
namespace {

namespace context = boost::context;

constexpr std::size_t kLocalBytes = std::size_t{kCpuLocalKinds} * kCpuLocalBytes;
constexpr std::size_t kWarpBytes = 2 * kCpuLaneSetBytes;
constexpr int kPassesPerTurn = 64;

u64 now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct BorrowedStack {
  context::stack_context allocate() const {
    context::stack_context stack;
    stack.size = bytes.size();
    stack.sp = bytes.data() + bytes.size();
    return stack;
  }
  void deallocate(context::stack_context& /*stack*/) const {}

  std::span<unsigned char> bytes;
};

}  // namespace

FiberNode::FiberNode(unsigned index, unsigned nodes, unsigned warps, std::size_t shared_bytes,
                     Examiner* examiner)
    : examiner_(examiner),
      stacks_(warps * kLanes),
      memory_(kLocalBytes + warps * kWarpBytes),
      shared_(shared_bytes),
      fibers_(std::size_t{warps} * kLanes),
      warps_(warps) {
  const auto threads = static_cast<u32>(fibers_.size());
  for (u32 thread = 0; thread < threads; ++thread) {
    static_cast<CpuThread&>(fibers_[thread]) = {
        .thread = thread,
        .threads = threads,
        .node = index,
        .nodes = nodes,
        .ticks = 0,
        .locals = memory_.data(),
        .shared = shared_.data(),
        .lanes = memory_.data() + kLocalBytes + thread / kLanes * kWarpBytes,
        .live_lanes = &warps_[thread / kLanes].live_lanes,
        .lanes_set = 0};
    fibers_[thread].owner = this;
  }
  ready_.reserve(threads);
  paused_.reserve(threads);
}

FiberNode::Fiber*& FiberNode::current() {
  thread_local Fiber* fiber = nullptr;
  return fiber;
}

CpuServices FiberNode::services() {
  return {
      .current = []() -> CpuThread* { return current(); },
      .sync_warp =
          [] {
            current()->owner->meet(*current(),
                                   current()->owner->warps_[current()->thread / kLanes]);
          },
      .sync_node = [] { current()->owner->meet(*current(), current()->owner->everyone_); },
      .pause = [] { current()->owner->pause(*current()); },
      .exit_thread = [] { current()->owner->end(*current()); },
      .now_ns = now_ns,
      .print =
          [](const char* format, va_list arguments) {
            const Examiner* examiner = current()->owner->examiner_;
            return print(format, arguments, examiner == nullptr || examiner->examination().prints);
          },
      .access =
          [](const void* at, usize bytes, bool writes) {
            // The program's destructors run outside any fiber.
            if (Fiber* fiber = current()) fiber->owner->access(*fiber, at, bytes, writes);
          },
  };
}

FiberThread* FiberNode::running_thread() { return current(); }

bool FiberNode::is_on_stack(const void* at) {
  return lies_in(at, current()->owner->stacks_[current()->thread].data(), kStackBytes);
}

bool FiberNode::is_stack_guard(const void* at) {
  return lies_in(at, current()->owner->stacks_[current()->thread].data(), getpagesize());
}

NodeThreads FiberNode::threads() const {
  NodeThreads all;
  for (const Fiber& fiber : fibers_) all.push_back(&fiber);
  return all;
}

void FiberNode::start(KernelEntry entry, const Launch& launch) {
  // As on a GPU, shared memory is undefined at launch, and zeros would hide a read of it.
  std::memset(memory_.data(), kSharedFill, memory_.size());
  std::memset(shared_.data(),
              examiner_ != nullptr ? examiner_->examination().shared_fill : kSharedFill,
              shared_.size());
  const auto threads = static_cast<u32>(fibers_.size());
  everyone_ = {0, threads, State::in_node, threads, 0, 0, ~0U, {}};
  for (unsigned warp = 0; warp < warps_.size(); ++warp)
    warps_[warp] = {warp * kLanes, kLanes, State::in_warp, kLanes, 0, 0, ~0U, {}};
  scheduler_.race_note = race_notes::current();
  for (u32 thread = threads; thread-- > 0;) {
    Fiber& fiber = fibers_[thread];
    fiber.state = State::ready;
    fiber.lanes_set = 0;
    fiber.notes = {};
    fiber.in_task = false;
    fiber.detoured_from = 0;
    fiber.context.stack = {stacks_[thread].data(), stacks_[thread].size()};
    fiber.context.race_note = race_notes::create();
    fiber.context.keep(context::fiber(std::allocator_arg, BorrowedStack{stacks_[thread]},
                                      [this, entry, &launch, &fiber](context::fiber&& previous) {
                                        arrive_from(std::move(previous));
                                        entry(launch);
                                        end(fiber);
                                        return context::fiber();
                                      }));
    ready_.push_back(&fiber);
  }
}

bool FiberNode::run() {
  if (held_ == nullptr) {
    turn_ = {examiner_ != nullptr ? examiner_->schedule().turn() : kPassesPerTurn, 0, 0};
    if (examiner_ != nullptr && everyone_.arrived == everyone_.live && examiner_->may_start())
      release(everyone_);
  }
  // A barrier takes two passes, as the lanes of each warp meet first.
  auto& [most_passes, passes, idle_passes] = turn_;
  for (; passes < most_passes && idle_passes < 2; ++passes) {
    clock_ns_ = now_ns();
    Preemption::renew(clock_ns_);
    if (std::exchange(held_, nullptr) == nullptr) begin_pass();
    if (!ready_.empty()) switch_from(scheduler_);
    if (held_ != nullptr) return true;
    if (finished()) {
      race_notes::acquire(this);
      for (const Fiber& fiber : fibers_) race_notes::destroy(fiber.context.race_note);
      return true;
    }
    for (; !paused_.empty(); paused_.pop_back()) ready_.push_back(paused_.back());
    idle_passes = progress_ ? 0 : idle_passes + 1;
  }
  return passes > idle_passes;
}

void FiberNode::begin_pass() {
  progress_ = false;
  if (examiner_ == nullptr) return;
  warp_rounds_ = 0;
  arrange_ready(0);
}

void FiberNode::hold() {
  Fiber& fiber = *current();
  FiberNode& node = *fiber.owner;
  if (!fiber.in_task) return;
  node.holds_next_ = false;
  node.calls_ = Preemption::backtrace();
  node.held_ = &fiber;
  node.ready_.push_back(&fiber);
  node.clock_ns_ = now_ns();
  node.switch_from(fiber.context);
}

void FiberNode::pause(Fiber& fiber) {
  if (holds_next_ && fiber.detoured_from == 0) hold();
  suspend(fiber, State::paused);
}

bool FiberNode::in_task() const {
  return std::ranges::any_of(ready_, [](const Fiber* fiber) { return fiber->in_task; });
}

TaskClock FiberNode::task_clock(u64 now_ns) const {
  const Watch& watch = fibers_[0].watch();
  const u32 since_failure = static_cast<u32>(now_ns >> kLookShift) - watch.failed_at;
  return {watch.ticket,           watch.deadline_ns,
          is_late(watch, now_ns), watch.leaving != 0,
          watch.reported != 0,    watch.failed != 0 && since_failure < kLooksOfGrace};
}

void FiberNode::abandon() {
  for (const Fiber& fiber : fibers_) {
    race_notes::switch_to(fiber.context.race_note);
    race_notes::release(this);
    race_notes::switch_to(scheduler_.race_note);
    race_notes::destroy(fiber.context.race_note);
  }
  race_notes::acquire(this);
  everyone_.live = 0;
  held_ = nullptr;
  ready_.clear();
}

/// Goes straight to the next ready fiber, and to the scheduler only when there is none.
void FiberNode::switch_from(Context& from) {
  Context* to = &scheduler_;
  current() = nullptr;
  if (held_ == nullptr && !ready_.empty()) {
    Fiber& fiber = *ready_.back();
    ready_.pop_back();
    fiber.state = State::ready;
    fiber.ticks = static_cast<u32>(clock_ns_);
    current() = &fiber;
    to = &fiber.context;
  }
  if (to == &from) return;
  left_ = &from;
  race_notes::switch_to(to->race_note);
  address_notes::start_switch(to->stack);
  arrive_from(std::move(to->handle).resume());
}

void FiberNode::arrive_from(context::fiber&& previous) {
  address_notes::finish_switch(left_->stack);
  left_->keep(std::move(previous));
}

void FiberNode::suspend(Fiber& fiber, State state) {
  fiber.state = state;
  if (state == State::paused) paused_.push_back(&fiber);
  if (examiner_ != nullptr) examiner_->on_suspend(fiber);
  switch_from(fiber.context);
}

void FiberNode::meet(Fiber& fiber, Meeting& meeting) {
  void* note = &meeting.race_notes[meeting.parity];
  race_notes::release(note);
  if (examiner_ != nullptr) {
    meet_in_order(fiber, meeting);
  } else if (++meeting.arrived == meeting.live) {
    release(meeting);
  } else {
    suspend(fiber, meeting.waiting);
  }
  race_notes::acquire(note);
}

void FiberNode::release(Meeting& meeting) {
  if (&meeting == &everyone_) progress_ = true;
  meeting.arrived = 0;
  meeting.parity ^= 1;
  for (unsigned thread = meeting.first + meeting.count; thread-- > meeting.first;) {
    Fiber& fiber = fibers_[thread];
    if (fiber.state != meeting.waiting) continue;
    fiber.state = State::ready;
    ready_.push_back(&fiber);
  }
}

void FiberNode::end(Fiber& fiber) {
  warps_[fiber.thread / kLanes].live_lanes &= ~(1U << fiber.thread % kLanes);
  for (Meeting* meeting : {&warps_[fiber.thread / kLanes], &everyone_}) {
    race_notes::release(&meeting->race_notes[meeting->parity]);
    if (--meeting->live == meeting->arrived) release(*meeting);
  }
  race_notes::release(this);
  suspend(fiber, State::ended);
}

/// The last to arrive takes its place among the others, as the schedule has it.
void FiberNode::meet_in_order(Fiber& fiber, Meeting& meeting) {
  constexpr unsigned kMostWarpRounds = 1024;
  const std::size_t first = ready_.size();
  const bool whole_node = &meeting == &everyone_;
  fiber.state = meeting.waiting;
  if (++meeting.arrived == meeting.live) {
    if (!whole_node || examiner_->on_node_barrier(index())) release(meeting);
  }
  if (!whole_node && meeting.arrived <= 1 && ++warp_rounds_ < kMostWarpRounds) {
    // The warp's other lanes are polling for this one. Waking them now lets the warp run ahead.
    std::erase_if(paused_, [&](Fiber* other) {
      const bool wakes = other->thread / kLanes == fiber.thread / kLanes && other->in_wait();
      if (wakes) ready_.push_back(other);
      return wakes;
    });
  }
  arrange_ready(first);
  examiner_->on_suspend(fiber);
  switch_from(fiber.context);
}

void FiberNode::arrange_ready(std::size_t first) {
  examiner_->schedule().arrange(std::span(ready_).subspan(first), &Fiber::thread);
}

void FiberNode::access(Fiber& fiber, const void* at, std::size_t bytes, bool writes) {
  if (lies_in(at, &fiber) || examiner_->is_plumbing(at) ||
      lies_in(at, memory_.data(), memory_.size()) ||
      lies_in(at, stacks_.memory().data(), stacks_.memory().size()) ||
      lies_in(at, warps_.data(), warps_.size())) {
    return;
  }
  if (!fiber.in_wait()) {
    for (unsigned passes = examiner_->schedule().hold(fiber, at, writes); passes > 0; --passes)
      pause(fiber);
  }
  if (lies_in(at, shared_.data(), shared_.size()))
    examiner_->on_shared_access(fiber, static_cast<const u8*>(at) - shared_.data(), bytes, writes);
}

}  // namespace reside::detail
