#include "backend/cpu/fiber_node.hpp"

#include <unistd.h>

#include <bit>
#include <chrono>
#include <cstring>

#include "backend/cpu/preemption.hpp"
#include "backend/cpu/printing.hpp"

namespace reside::detail {
namespace {

constexpr std::size_t kLocalBytes = std::size_t{kCpuLocalKinds} * kCpuLocalBytes;
constexpr std::size_t kWarpBytes = 2 * kCpuLaneSetBytes;
constexpr int kPassesPerTurn = 16;
constexpr unsigned kMeetingsPerPass = 16;

u64 now_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

FiberNode::FiberNode(unsigned index, unsigned nodes, unsigned warps, std::size_t shared_bytes,
                     CpuHooks* hooks)
    : hooks_(hooks),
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
        .shared_bytes = shared_bytes,
        .lanes = memory_.data() + kLocalBytes + thread / kLanes * kWarpBytes,
        .live_lanes = &warps_[thread / kLanes].live_lanes,
        .lanes_set = 0};
    fibers_[thread].owner = this;
  }
  ready_.reserve(threads);
  paused_.reserve(threads);
}

CpuServices FiberNode::services() {
  return {
      .current = []() -> CpuThread* { return current(); },
      .meet = meet,
      .dismiss =
          [](CpuThread& self) {
            auto& fiber = static_cast<Fiber&>(self);
            fiber.owner->dismiss(fiber);
          },
      .pause = pause,
      .exit_thread = [] { current()->owner->end(*current()); },
      .now_ns = now_ns,
      .print = [](const char* format, va_list arguments) { return print(format, arguments, true); },
      .access = nullptr,
      .atomic = nullptr,
      .unwatched = {},
  };
}

bool FiberNode::is_on_stack(const void* at) {
  return lies_in(at, current()->owner->stacks_[current()->thread].data(), kStackBytes);
}

bool FiberNode::is_stack_guard(const void* at) {
  return lies_in(at, current()->owner->stacks_[current()->thread].data(), kGuardBytes);
}

NodeThreads FiberNode::threads() const {
  NodeThreads all;
  for (const Fiber& fiber : fibers_) all.push_back(&fiber);
  return all;
}

std::array<CpuRange, 4> FiberNode::private_memory() const {
  const auto range = [](const auto& all) {
    return CpuRange{reinterpret_cast<usize>(all.data()), all.size() * sizeof(*all.data())};
  };
  return {range(stacks_.memory()), range(fibers_), range(memory_), range(warps_)};
}

void FiberNode::start(KernelEntry entry, const Launch& launch) {
  std::memset(memory_.data(), kSharedFill, memory_.size());
  std::memset(shared_.data(), kSharedFill, shared_.size());
  const auto threads = static_cast<u32>(fibers_.size());
  entry_ = entry;
  launch_ = &launch;
  meetings_ = 0;
  everyone_ = {0, threads, State::in_node, threads, 0, 0, ~0U, {}};
  for (unsigned warp = 0; warp < warps_.size(); ++warp)
    warps_[warp] = {warp * kLanes, kLanes, State::in_warp, kLanes, 0, 0, ~0U, {}};
  scheduler_.race_note = race_notes::current();
  for (u32 thread = threads; thread-- > 0;) {
    Fiber& fiber = fibers_[thread];
    fiber.state = State::ready;
    fiber.lanes_set = 0;
    fiber.call = {};
    fiber.notes = {};
    fiber.watched = {};
    fiber.in_task = false;
    fiber.detoured_from = 0;
    fiber.context.prepare(stacks_[thread], [](FiberContext::Transfer from) {
      FiberContext::arrive(from);
      Fiber& self = *current();
      self.owner->entry_(*self.owner->launch_);
      self.owner->end(self);
    });
    ready_.push_back(&fiber);
  }
}

bool FiberNode::run() {
  if (held_ == nullptr) turn_ = {hooks_ != nullptr ? hooks_->on_turn(*this) : kPassesPerTurn, 0, 0};
  auto& [most_passes, passes, idle_passes] = turn_;
  for (; passes < most_passes && idle_passes < 2; ++passes) {
    clock_ns_ = now_ns();
    if (hooks_ == nullptr) ticks_ = static_cast<u32>(clock_ns_);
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
  if (hooks_ != nullptr) arrange_ready(0);
}

void FiberNode::open_barrier() {
  if (everyone_.arrived == everyone_.live) release(everyone_);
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

void FiberNode::pause() {
  Fiber& fiber = *current();
  if (fiber.owner->holds_next_ && fiber.detoured_from == 0) hold();
  fiber.owner->suspend(fiber, State::paused);
}

bool FiberNode::in_task() const {
  return std::ranges::any_of(ready_, [](const FiberThread* fiber) { return fiber->in_task; });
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
void FiberNode::switch_from(FiberContext& from) {
  FiberContext* to = &scheduler_;
  Fiber* next = nullptr;
  if (held_ == nullptr && !ready_.empty()) {
    auto& fiber = static_cast<Fiber&>(*ready_.back());
    ready_.pop_back();
    fiber.state = State::ready;
    fiber.ticks = ticks_;
    next = &fiber;
    to = &fiber.context;
  }
  current() = next;
  if (to != &from) from.switch_to(*to);
}

void FiberNode::suspend(Fiber& fiber, State state) {
  fiber.state = state;
  if (state == State::paused) paused_.push_back(&fiber);
  if (hooks_ != nullptr) hooks_->on_suspend(fiber);
  switch_from(fiber.context);
}

CpuMet FiberNode::meet(CpuThread& self, CpuMeeting kind) {
  auto& fiber = static_cast<Fiber&>(self);
  return fiber.owner->join(fiber, kind);
}

CpuMet FiberNode::join(Fiber& fiber, CpuMeeting kind) {
  if (holds_next_ && fiber.detoured_from == 0) hold();
  Meeting& warp = warps_[fiber.thread / kLanes];
  const std::size_t first_woken = ready_.size();
  if (fiber.call.tag != 0 && !begin_together(fiber, warp, kind)) return CpuMet::apart;
  Meeting& meeting = kind == CpuMeeting::node ? everyone_ : warp;
  void* note = &meeting.race_notes[meeting.parity];
  race_notes::release(note);
  fiber.state = meeting.waiting;
  if (++meeting.arrived == meeting.live) {
    if (kind == CpuMeeting::led && warp.live == kLanes) {
      wake(fibers_[warp.first], CpuMet::leads, ready_);
    } else if (hooks_ == nullptr || kind > CpuMeeting::warp ||
               hooks_->on_barrier(*this, fiber, kind)) {
      release(meeting);
    }
  }
  if (hooks_ != nullptr) {
    if (ready_.size() != first_woken) arrange_ready(first_woken);
    hooks_->on_suspend(fiber);
  }
  switch_from(fiber.context);
  if (fiber.met == CpuMet::apart) return CpuMet::apart;
  fiber.call.tag = 0;
  race_notes::acquire(note);
  return fiber.met;
}

/// Whether the lanes that have come so far are at the same call.
bool FiberNode::begin_together(Fiber& fiber, Meeting& warp, CpuMeeting kind) {
  const u32 beginning = fiber.call.tag * 4 + static_cast<u32>(kind);
  if (warp.beginners == 0) warp.beginning = beginning;
  if (warp.apart || warp.beginning != beginning || warp.live != kLanes) {
    send_apart(warp);
    return false;
  }
  warp.beginners |= 1U << fiber.thread % kLanes;
  if (warp.beginners == ~0U) warp.beginners = 0;
  return true;
}

/// Takes the beginners out of their meeting, so that the program's own code finds out what is
/// wrong.
void FiberNode::send_apart(Meeting& warp) {
  warp.apart = true;
  for (; warp.beginners != 0; warp.beginners &= warp.beginners - 1) {
    Fiber& fiber = fibers_[warp.first + std::countr_zero(warp.beginners)];
    --(fiber.state == State::in_node ? everyone_ : warp).arrived;
    wake(fiber, CpuMet::apart, ready_);
  }
}

void FiberNode::wake(Fiber& fiber, CpuMet met, std::vector<FiberThread*>& queue) {
  fiber.state = State::ready;
  fiber.met = met;
  queue.push_back(&fiber);
}

void FiberNode::dismiss(Fiber& leader) {
  Meeting& warp = warps_[leader.thread / kLanes];
  const std::size_t first_woken = ready_.size();
  race_notes::release(&warp.race_notes[warp.parity]);
  release(warp);
  if (hooks_ == nullptr) return;
  // The leader takes its place among the others, as the schedule has it.
  wake(leader, CpuMet::together, ready_);
  arrange_ready(first_woken);
  switch_from(leader.context);
}

void FiberNode::release(Meeting& meeting) {
  const bool whole_node = &meeting == &everyone_;
  meeting.arrived = 0;
  meeting.parity ^= 1;
  meeting.apart = false;
  // Threads that only ever meet must still let others run, and see the clock move.
  const bool next_pass = ++meetings_ % kMeetingsPerPass == 0 || (whole_node && hooks_ != nullptr);
  progress_ = progress_ || whole_node;
  for (unsigned thread = meeting.first + meeting.count; thread-- > meeting.first;) {
    if (fibers_[thread].state == meeting.waiting)
      wake(fibers_[thread], CpuMet::together, next_pass ? paused_ : ready_);
  }
}

void FiberNode::end(Fiber& fiber) {
  Meeting& warp = warps_[fiber.thread / kLanes];
  warp.live_lanes &= ~(1U << fiber.thread % kLanes);
  send_apart(warp);
  for (Meeting* meeting : {&warp, &everyone_}) {
    race_notes::release(&meeting->race_notes[meeting->parity]);
    // A leader that leaves had arrived itself.
    if (--meeting->live <= meeting->arrived) release(*meeting);
  }
  race_notes::release(this);
  suspend(fiber, State::ended);
}

void FiberNode::arrange_ready(std::size_t first) {
  ticks_ = hooks_->on_ready(std::span(ready_).subspan(first));
}

}  // namespace reside::detail
