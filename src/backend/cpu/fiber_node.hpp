// One node on the CPU: a fiber for each thread, and the barriers that a GPU has in hardware.
// A node stays on one OS thread for a whole launch, so nothing here needs a lock.
#pragma once

#include <boost/context/fiber.hpp>
#include <reside/device/arch/cpu_services.hpp>
#include <reside/device/queue.hpp>
#include <vector>

#include "backend/cpu/stacks.hpp"

namespace reside::detail {

using KernelEntry = void (*)(Launch);

class FiberNode {
 public:
  FiberNode(unsigned index, unsigned nodes, unsigned warps, std::size_t shared_bytes);

  /// What compiled programs call.
  static CpuServices services();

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
  };

  enum class State { ready, paused, in_warp, in_node, ended };

  struct Fiber : CpuThread {
    FiberNode* owner;
    State state;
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
  void suspend(Fiber& fiber, State state);
  void meet(Fiber& fiber, Meeting& meeting);
  void release(Meeting& meeting);
  void end(Fiber& fiber);

  Stacks stacks_;
  Mapping memory_;
  std::vector<Fiber> fibers_;
  std::vector<Meeting> warps_;
  Meeting everyone_{};
  std::vector<Fiber*> ready_;  ///< A stack, so that a warp runs on while its stacks are in cache.
  std::vector<Fiber*> paused_;
  Context scheduler_;
  Context* left_ = nullptr;  ///< The context that the latest switch suspended.
  u32 ticks_ = 0;
  bool progress_ = false;  ///< The node's barrier has opened in this pass.
};

}  // namespace reside::detail
