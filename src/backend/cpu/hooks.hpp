// Where `check` watches and steers a kernel on the CPU. With hooks, all nodes share one OS thread.
#pragma once

#include <span>

#include "backend/backend.hpp"
#include "backend/cpu/code_range.hpp"
#include "backend/cpu/fiber_thread.hpp"

namespace reside::detail {

class FiberNode;

class CpuHooks {
 public:
  virtual ~CpuHooks() = default;

  /// Once the program is loaded from `library`. It may replace the program's services.
  virtual void on_load(const std::string& library, CodeRange code, CpuServices& services) = 0;

  /// On the thread that runs the launch, before its nodes' first turns.
  virtual void on_launch(const Launch& launch, std::span<FiberNode* const> nodes) = 0;

  /// Before each round of turns. It orders the nodes, the last to run first, or ends the launch.
  virtual std::optional<Verdict> on_round(std::span<FiberNode*> nodes) = 0;

  /// Returns how many passes over its threads the node may make.
  virtual int on_turn(FiberNode& node) = 0;

  /// Orders threads that can run, the last to run first. Returns the time in ticks.
  virtual u32 on_ready(std::span<FiberThread*> threads) = 0;

  /// When a node's or a warp's last thread has come to its barrier. Returns whether to open it.
  virtual bool on_barrier(FiberNode& node, const FiberThread& last, CpuMeeting kind) = 0;

  virtual void on_suspend(FiberThread& thread) = 0;
};

}  // namespace reside::detail
