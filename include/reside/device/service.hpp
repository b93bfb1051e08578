// Lets the host start a program's tasks as services, with Mesh::serve and Mesh::repeat. Including
// it is all that a program does.
#pragma once

#include <reside/detail/abi/service.hpp>
#include <reside/device/detail/loop/pipe_memory.hpp>
#include <reside/device/tasks.hpp>

namespace reside::detail {

template <>
inline constexpr bool kCanServe<Node> = true;
template <>
inline constexpr bool kCanServe<Grid> = true;

RESIDE_DEVICE Node& node_of(Node& node) { return node; }
RESIDE_DEVICE Node& node_of(Grid& grid) { return grid.node(); }

/// Waits until all of a node's threads have returned from the program's code. A node barrier would
/// pass for one that a thread had skipped there. A collective must follow each call of either.
class Returns {
 public:
  enum Kind : u32 { of_runs, of_calls };

  RESIDE_DEVICE explicit Returns(Kind kind) : kind_(kind) {}

  /// Callers: one thread.
  RESIDE_DEVICE void clear() const { count() = 0; }

  RESIDE_DEVICE void await_all(Node& node) {
    atomic<kAdd, kRelease, Scope::node>(&count(), 1U);
    all_ += node.threads();
    poll(
        Access::timer(node), [&] { return atomic<kLoad, kAcquire, Scope::node>(&count()) == all_; },
        [] { return WaitInfo{Activity::end_of_run}; }, Site("", 0));
  }

 private:
  RESIDE_DEVICE u32& count() const {
    return arch::node_local<Array<u32, 2>, kServiceLocal>()[kind_];
  }

  Kind kind_;
  u32 all_ = 0;
};

/// Decides how often a task runs for one ticket: once, unless it is a service.
/// Callers: every thread of the task. Only the leader touches the state.
template <class Threads>
class Slice {
 public:
  /// The task's own arguments begin at word `first`.
  RESIDE_DEVICE Slice(Threads& scope, const u64* words, const u64* extra, u32 first)
      : scope_(scope),
        state_(reinterpret_cast<ServiceState*>(arch::in_device_memory(bit_cast<char*>(words[0])))),
        is_service_(words[0] != 0),
        words_(const_cast<u64*>(words)),
        extra_(const_cast<u64*>(extra)),
        first_(first) {}

  /// Ends a run, and waits for the next. False if the slice has no more.
  RESIDE_DEVICE bool next() {
    const bool has_run = has_run_;
    has_run_ = true;
    if (!is_service_) return !has_run;
    if (has_run) {
      returns_.await_all(node_of(scope_));
      if constexpr (kSame<Threads, Grid>) scope_.sync();
    } else if (node_of(scope_).leader()) {
      returns_.clear();
    }
    u32 goes_on = 0;
    if (scope_.leader()) goes_on = (has_run ? end_run() : begin_slice()) && await_run() ? 1 : 0;
    return scope_.broadcast(goes_on, 0) != 0;
  }

  RESIDE_DEVICE u64 result(u64 own) const { return is_service_ ? end_ : own; }

 private:
  RESIDE_DEVICE bool has_input() const { return state_->input.capacity != 0; }

  RESIDE_DEVICE bool begin_slice() {
    for (u32 k = 0; k < state_->output_count; ++k)
      if ((state_->to_close >> k & 1) != 0) close_pipe(state_->outputs[k]);
    return true;
  }

  /// A record leaves its pipe only once its run has succeeded.
  RESIDE_DEVICE bool end_run() {
    if (atomic<kLoad, kRelaxed, Scope::node>(&node_watch().failed) != 0) return false;
    [[maybe_unused]] const arch::Uninterrupted whole;
    const PipeEnd input = state_->input;
    if (has_input()) input.claim<false>(memory_of(input), slot_, [](void* /*record*/) {});
    count(state_->runs, 1);
    return true;
  }

  RESIDE_DEVICE bool await_run() {
    bool starts = false;
    const auto is_settled = [&] {
      const u64 now = arch::now_ns();
      // A slice that began late still gets one run.
      const bool is_over = has_looked_ && now - node_watch().start_ns >= kSliceNs;
      has_looked_ = true;
      starts = !is_over && (has_input() ? take_record() : has_room() && take_tick(now));
      return starts || is_over || end_ == kInputEnded;
    };
    Timer& timer = Access::timer(node_of(scope_));
    timer.yield(Site());
    poll(timer, is_settled, [] { return WaitInfo{Activity::condition}; }, Site());
    return starts;
  }

  /// Ticks are counted from the first, so the rate doesn't drift.
  RESIDE_DEVICE bool take_tick(u64 now) {
    if (state_->hz == 0) return true;
    if (state_->ticks == 0) state_->first_tick_ns = now;
    const auto elapsed = static_cast<i64>(now - state_->first_tick_ns);
    if (elapsed < 0) return false;
    const u64 due = 1 + static_cast<u64>(static_cast<double>(elapsed) * 1e-9 * state_->hz);
    if (due <= state_->ticks) return false;
    count(state_->missed, due - state_->ticks - 1);
    state_->ticks = due;
    return true;
  }

  /// A run waits for that, so that a slow consumer doesn't hold it up.
  RESIDE_DEVICE bool has_room() const {
    for (u32 k = 0; k < state_->output_count; ++k) {
      PipeEnd::Slot room;
      const PipeEnd output = state_->outputs[k];
      if (output.peek<true>(memory_of(output), room) == PipeStatus::full) return false;
    }
    return true;
  }

  RESIDE_DEVICE bool take_record() {
    const PipeEnd input = state_->input;
    const PipeStatus status = input.peek<false>(memory_of(input), slot_);
    if (status == PipeStatus::closed) end_ = kInputEnded;
    if (status != PipeStatus::done || !has_room()) return false;
    // The record becomes the task's first argument.
    for (u32 k = 0; k * sizeof(u64) < input.record_bytes; ++k) {
      const u32 at = first_ + k;
      *(at < kCallArguments ? words_ + at : extra_ + (at - kCallArguments)) =
          static_cast<const u64*>(slot_.record())[k];
    }
    state_->record = slot_.number + 1;
    ++state_->attempt;
    return true;
  }

  /// The host may be reading it.
  static RESIDE_DEVICE void count(u64& counter, u64 more) {
    atomic<kAdd, kRelaxed, Scope::device>(&counter, more);
  }

  Threads& scope_;
  ServiceState* state_;
  bool is_service_;
  u64* words_;
  u64* extra_;
  u32 first_;
  Returns returns_{Returns::of_runs};
  bool has_run_ = false;
  bool has_looked_ = false;
  SliceEnd end_ = kGoesOn;
  PipeEnd::Slot slot_{};
};

}  // namespace reside::detail
