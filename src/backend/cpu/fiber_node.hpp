// One node on the CPU: a fiber for each thread, and the barriers that a GPU has in hardware.
// A node stays on one OS thread for a whole launch, so nothing here needs a lock.
#pragma once

#include <vector>

#include "backend/cpu/code_range.hpp"
#include "backend/cpu/fiber_context.hpp"
#include "backend/cpu/hooks.hpp"
#include "backend/cpu/stacks.hpp"

namespace reside::detail {

using KernelEntry = void (*)(Launch);
using NodeThreads = std::vector<const FiberThread*>;

/// As on a GPU, shared memory is undefined at launch, and zeros would hide a read of it.
constexpr u8 kSharedFill = 0xa5;

/// What of a node's Watch says whether its threads must leave.
struct TaskClock {
  u64 ticket;
  u64 deadline_ns;
  bool late;
  bool leaving;
  bool reported;
  bool spared;  ///< It carries on after a fault of its own.
};

class FiberNode {
 public:
  /// `hooks` may be null.
  FiberNode(unsigned index, unsigned nodes, unsigned warps, std::size_t shared_bytes,
            CpuHooks* hooks);

  /// What compiled programs call.
  static CpuServices services();

  /// The fiber that this OS thread is running, if any, and whether an address is in its guard page,
  /// or anywhere on its stack. A signal's handler may call them.
  static FiberThread* running_thread() { return current(); }
  static bool is_stack_guard(const void* at);
  static bool is_on_stack(const void* at);

  /// Ends the node's turn in the middle of the running thread, which is the first to go on in the
  /// next. To the program, that is as if the operating system had run another thread meanwhile.
  [[gnu::cold, gnu::noinline]] static void hold();

  /// Lets the node's other threads run, until its next pass.
  static void pause();

  unsigned index() const { return fibers_[0].node; }
  NodeThreads threads() const;
  std::span<u8> on_chip() const { return {shared_.data(), shared_.size()}; }

  /// Its threads' stacks, and what stands for its hardware.
  std::array<CpuRange, 4> private_memory() const;

  /// If all threads are at the node's barrier, which the hooks kept shut.
  void open_barrier();

  void start(KernelEntry entry, const Launch& launch);

  /// Runs for a fair turn, or until it seems to wait for other nodes. Returns whether it got on.
  bool run();
  bool finished() const { return everyone_.live == 0; }
  u64 clock_ns() const { return clock_ns_; }  ///< As of its latest pass.

  /// The thread in which its turn ended, if any, and how the program had come there.
  const FiberThread* held() const { return held_; }
  const Backtrace& calls() const { return calls_; }

  /// Holds the next thread of a task that yields.
  void hold_next() { holds_next_ = true; }

  /// Whether a thread that could run is in a task. Only then is there a TaskClock.
  bool in_task() const;
  TaskClock task_clock(u64 now_ns) const;

  /// Ends all threads where they are.
  void abandon();

 private:
  using State = FiberThread::State;

  struct Fiber : FiberThread {
    FiberNode* owner;
    CpuMet met;
    FiberContext context;
  };

  /// A barrier of the threads from `first`, `count` of them.
  struct Meeting {
    unsigned first;
    unsigned count;
    State waiting;
    unsigned live;
    unsigned arrived;
    unsigned parity;
    u32 live_lanes;
    u64 race_notes[2];

    // For a warp: the lanes that wait, here or in the node's barrier, at the start of a collective.
    u32 beginners = 0;
    u32 beginning = 0;   ///< Their tag, and the kind of their meeting.
    bool apart = false;  ///< Its lanes have been found at different calls.
  };

  struct Turn {
    int most_passes;
    int passes;
    int idle_passes;
  };

  static Fiber*& current() {
    static constinit thread_local Fiber* fiber = nullptr;
    return fiber;
  }
  void begin_pass();
  [[gnu::always_inline]] inline void switch_from(FiberContext& from);
  void suspend(Fiber& fiber, State state);
  static CpuMet meet(CpuThread& self, CpuMeeting kind);
  [[gnu::always_inline]] inline CpuMet join(Fiber& fiber, CpuMeeting kind);
  [[gnu::always_inline]] inline bool begin_together(Fiber& fiber, Meeting& warp, CpuMeeting kind);
  void send_apart(Meeting& warp);
  static void wake(Fiber& fiber, CpuMet met, std::vector<FiberThread*>& queue);
  void dismiss(Fiber& leader);
  void release(Meeting& meeting);
  void end(Fiber& fiber);
  void arrange_ready(std::size_t first);

  CpuHooks* hooks_;
  Stacks stacks_;
  Mapping memory_;
  Mapping shared_;
  std::vector<Fiber> fibers_;
  std::vector<Meeting> warps_;
  Meeting everyone_{};
  std::vector<FiberThread*>
      ready_;  ///< A stack, so that a warp runs on while its stacks are in cache.
  std::vector<FiberThread*> paused_;
  FiberContext scheduler_;
  KernelEntry entry_ = nullptr;
  const Launch* launch_ = nullptr;
  Turn turn_{};
  u64 clock_ns_ = 0;
  Fiber* held_ = nullptr;
  bool holds_next_ = false;
  Backtrace calls_{};
  unsigned meetings_ = 0;
  u32 ticks_ = 0;
  bool progress_ = false;  ///< The node's barrier has opened in this pass.
};

}  // namespace reside::detail
