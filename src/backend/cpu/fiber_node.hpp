// One node on the CPU: a fiber for each thread, and the barriers that a GPU has in hardware.
// A node stays on one OS thread for a whole launch, so nothing here needs a lock.
#pragma once

#include <boost/context/fiber.hpp>
#include <vector>

#include "backend/cpu/examiner.hpp"
#include "backend/cpu/race_notes.hpp"
#include "backend/cpu/stacks.hpp"

namespace reside::detail {

using KernelEntry = void (*)(Launch);

class FiberNode {
 public:
  /// `examiner` may be null.
  FiberNode(unsigned index, unsigned nodes, unsigned warps, std::size_t shared_bytes,
            Examiner* examiner);

  /// What compiled programs call.
  static CpuServices services();

  /// The fiber that this OS thread is running, if any, and whether an address is in its guard page.
  static const FiberThread* running_thread() { return current(); }
  static bool is_stack_guard(const void* at);

  unsigned index() const { return fibers_[0].node; }
  NodeThreads threads() const;

  void start(KernelEntry entry, const Launch& launch);

  /// Runs for a fair turn, or until it seems to wait for other nodes. Returns whether it got on.
  bool run();
  bool finished() const { return everyone_.live == 0; }

 private:
  /// A fiber ends by switching away for good, as a GPU thread exits. Destroying its handle would
  /// unwind its stack, so handles are only ever overwritten.
  struct Context {
    Context() {}   // NOLINT(modernize-use-equals-default): the union would delete that.
    ~Context() {}  // NOLINT(modernize-use-equals-default)
    void keep(boost::context::fiber&& other) {
      new (&handle) boost::context::fiber(std::move(other));
    }

    union {
      boost::context::fiber handle;
    };
    void* race_note = nullptr;
    address_notes::Stack stack;
  };

  using State = FiberThread::State;

  struct Fiber : FiberThread {
    FiberNode* owner;
    Context context;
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
  };

  static Fiber*& current();
  void switch_from(Context& from);
  void arrive_from(boost::context::fiber&& previous);
  void suspend(Fiber& fiber, State state);
  void meet(Fiber& fiber, Meeting& meeting);
  void release(Meeting& meeting);
  void end(Fiber& fiber);

  // With an examiner.
  void meet_in_order(Fiber& fiber, Meeting& meeting);
  void arrange_ready(std::size_t first);
  void access(Fiber& fiber, const void* at, std::size_t bytes, bool writes);

  Examiner* examiner_;
  Stacks stacks_;
  Mapping memory_;
  Mapping shared_;
  std::vector<Fiber> fibers_;
  std::vector<Meeting> warps_;
  Meeting everyone_{};
  std::vector<Fiber*> ready_;  ///< A stack, so that a warp runs on while its stacks are in cache.
  std::vector<Fiber*> paused_;
  Context scheduler_;
  Context* left_ = nullptr;  ///< The context that the latest switch suspended.
  u32 ticks_ = 0;
  unsigned warp_rounds_ = 0;  ///< How often a warp has run ahead in this pass.
  bool progress_ = false;     ///< The node's barrier has opened in this pass.
};

}  // namespace reside::detail
