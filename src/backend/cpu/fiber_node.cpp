#include "backend/cpu/fiber_node.hpp"

#include <chrono>
#include <cstring>

#include "backend/cpu/race_notes.hpp"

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

FiberNode::FiberNode(unsigned index, unsigned nodes, unsigned warps, std::size_t shared_bytes)
    : stacks_(warps * kLanes),
      memory_(kLocalBytes + warps * kWarpBytes + shared_bytes),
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
        .shared = memory_.data() + kLocalBytes + warps * kWarpBytes,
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
      .pause = [] { current()->owner->suspend(*current(), State::paused); },
      .exit_thread = [] { current()->owner->end(*current()); },
      .now_ns = now_ns,
  };
}

void FiberNode::start(KernelEntry entry, const Launch& launch) {
  // As on a GPU, shared memory is undefined at launch, and zeros would hide a read of it.
  std::memset(memory_.data(), 0xa5, memory_.size());
  const auto threads = static_cast<u32>(fibers_.size());
  everyone_ = {0, threads, State::in_node, threads, 0, 0, ~0U, {}};
  for (unsigned warp = 0; warp < warps_.size(); ++warp)
    warps_[warp] = {warp * kLanes, kLanes, State::in_warp, kLanes, 0, 0, ~0U, {}};
  scheduler_.race_note = race_notes::current();
  for (u32 thread = threads; thread-- > 0;) {
    Fiber& fiber = fibers_[thread];
    fiber.state = State::ready;
    fiber.lanes_set = 0;
    fiber.context.race_note = race_notes::create();
    fiber.context.keep(context::fiber(std::allocator_arg, BorrowedStack{stacks_[thread]},
                                      [this, entry, &launch, &fiber](context::fiber&& previous) {
                                        left_->keep(std::move(previous));
                                        entry(launch);
                                        end(fiber);
                                        return context::fiber();
                                      }));
    ready_.push_back(&fiber);
  }
}

bool FiberNode::run() {
  // A barrier takes two passes, as the lanes of each warp meet first.
  int passes = 0;
  int idle_passes = 0;
  for (; passes < kPassesPerTurn && idle_passes < 2; ++passes) {
    ticks_ = static_cast<u32>(now_ns());
    progress_ = false;
    if (!ready_.empty()) switch_from(scheduler_);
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

/// Goes straight to the next ready fiber, and to the scheduler only when there is none.
void FiberNode::switch_from(Context& from) {
  Context* to = &scheduler_;
  if (!ready_.empty()) {
    Fiber& fiber = *ready_.back();
    ready_.pop_back();
    fiber.state = State::ready;
    fiber.ticks = ticks_;
    current() = &fiber;
    to = &fiber.context;
  }
  left_ = &from;
  race_notes::switch_to(to->race_note);
  context::fiber previous = std::move(to->handle).resume();
  left_->keep(std::move(previous));
}

void FiberNode::suspend(Fiber& fiber, State state) {
  fiber.state = state;
  if (state == State::paused) paused_.push_back(&fiber);
  switch_from(fiber.context);
}

void FiberNode::meet(Fiber& fiber, Meeting& meeting) {
  void* note = &meeting.race_notes[meeting.parity];
  race_notes::release(note);
  if (++meeting.arrived == meeting.live) {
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

}  // namespace reside::detail
