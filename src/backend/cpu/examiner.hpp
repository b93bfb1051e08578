// Watches and steers a kernel for `check`. All nodes then share one OS thread, and each task has a
// launch of its own, so a run depends on nothing but its Examination.
#pragma once

#include <reside/detail/abi/queue.hpp>

#include "backend/cpu/schedule.hpp"
#include "backend/cpu/standstill.hpp"

namespace reside::detail {

class Examiner {
 public:
  /// `services` is the program's copy.
  Examiner(std::shared_ptr<Examination> examination, const CpuServices& services);

  const Examination& examination() const { return *examination_; }
  Schedule& schedule() { return schedule_; }

  void begin_launch(const Launch& launch, std::vector<NodeThreads> nodes);

  /// Whether an address belongs to the queue or the services, and so not to the program's data.
  bool is_plumbing(const void* at) const;
  void on_shared_access(const FiberThread& thread, std::size_t offset, std::size_t bytes,
                        bool writes);
  void on_suspend(FiberThread& thread);

  /// When a node's last thread has reached its barrier. Returns whether to open it.
  bool on_node_barrier(unsigned node);

  /// Whether to open a barrier that was kept shut. Nodes are held until all have the task, or else
  /// the node that hands it out would be first under every schedule.
  bool may_start() const { return started_ && !verdict_; }

  /// When every node has had a turn.
  void on_round();

  /// Set once the threads can't go on.
  const std::optional<Verdict>& verdict() const { return verdict_; }

 private:
  struct GridStep {
    unsigned node;
    Site site;
  };

  bool stopping() const;
  void follow_grid(const FiberThread& thread);

  std::shared_ptr<Examination> examination_;
  const CpuServices& services_;
  Schedule schedule_;
  Launch launch_{};
  std::vector<NodeThreads> nodes_;
  std::vector<std::vector<bool>> written_;  ///< Each byte of each node's shared memory.
  std::map<u32, GridStep> grid_steps_;      ///< Who first came to each recent grid collective.
  std::string parting_;                     ///< Where nodes first made one on different lines.
  std::size_t starting_nodes_ = 0;
  bool started_ = false;
  unsigned idle_rounds_ = 0;
  std::optional<Verdict> verdict_;
};

template <class T>
bool lies_in(const void* at, const T* first, std::size_t count = 1) {
  return reinterpret_cast<std::uintptr_t>(at) - reinterpret_cast<std::uintptr_t>(first) <
         count * sizeof(T);
}

}  // namespace reside::detail
