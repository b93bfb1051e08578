// Watches and steers one trial's kernel on the CPU. Each task has a launch of its own, so a run
// depends on nothing but its Examination.
#pragma once

#include "backend/cpu/source_line.hpp"
#include "check/race_detector.hpp"
#include "check/schedule.hpp"
#include "check/standstill.hpp"

namespace reside::detail {

struct Examination {
  Schedule::Order order = Schedule::Order::ascending;
  u64 seed = 0;
  u8 shared_fill = kSharedFill;  ///< What shared memory holds at the start of each task.
  bool prints = true;

  /// For tests: changes what the race detector is told of an atomic access or a fence.
  std::function<void(CpuAtomic&)> alter{};
};

class Examiner final : public CpuHooks {
 public:
  struct UnwrittenRead {
    ThreadId thread;
    std::size_t byte;
    u32 calls;
  };

  explicit Examiner(Examination examination);

  const Examination& examination() const { return examination_; }

  /// With a list, the next task may run beside the node tasks since the latest one that had none,
  /// except those with these numbers.
  void overlap_next(std::optional<std::vector<u32>> after) { after_ = std::move(after); }

  // These tell of the latest task.
  const std::optional<Race>& race() const { return races_.race(); }
  const std::optional<UnwrittenRead>& unwritten_read() const { return unwritten_read_; }
  const Launch& launch() const { return launch_; }
  std::span<FiberNode* const> nodes() const { return nodes_; }

  /// Only for as long as the program is loaded.
  SourceLine line_of(u32 calls) const;
  const std::string& library() const { return library_; }
  CodeRange code() const { return code_; }

  void on_load(const std::string& library, CodeRange code, CpuServices& services) override;
  void on_launch(const Launch& launch, std::span<FiberNode* const> nodes) override;
  std::optional<Verdict> on_round(std::span<FiberNode*> nodes) override;
  int on_turn(FiberNode& node) override;
  u32 on_ready(std::span<FiberThread*> threads) override;
  bool on_barrier(FiberNode& node, const FiberThread& last, CpuMeeting kind) override;
  void on_suspend(FiberThread& thread) override;

 private:
  struct GridStep {
    unsigned node;
    Site site;
  };

  static void on_access(const void* at, usize bytes, bool writes, CpuCaller caller);
  static void on_atomic(CpuAtomic atomic, CpuCaller caller);

  bool is_data(const FiberThread& thread, const void* at) const;
  void prepare(FiberThread& thread, const void* at, usize bytes, bool reads, bool writes,
               CpuCaller caller);
  void follow_shared(const FiberThread& thread, const void* at, usize bytes, bool reads,
                     bool writes, CpuCaller caller);
  bool stopping() const;
  void follow_grid(const FiberThread& thread);

  Examination examination_;
  Schedule schedule_;
  RaceDetector races_;
  std::string library_;
  CodeRange code_;
  CpuServices* services_ = nullptr;
  Launch launch_{};
  std::vector<FiberNode*> nodes_;
  std::vector<NodeThreads> threads_;
  std::optional<std::vector<u32>> after_;
  std::vector<std::vector<u8>> written_;  ///< For each byte of each node's shared memory.
  std::optional<UnwrittenRead> unwritten_read_;
  std::map<u32, GridStep> grid_steps_;  ///< Who first came to each recent grid collective.
  std::optional<Verdict> parting_;      ///< Where nodes first made one on different lines.
  std::string parting_remark_;

  /// Nodes are held until all have the task, or else the node that hands it out would be first
  /// under every schedule.
  std::size_t starting_nodes_ = 0;
  bool started_ = false;
  unsigned idle_rounds_ = 0;
  u32 ticks_ = 0;  ///< A clock that counts work, since what a thread does may depend on the time.
  std::optional<Verdict> verdict_;
};

}  // namespace reside::detail
