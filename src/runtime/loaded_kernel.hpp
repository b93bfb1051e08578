// A mesh's kernel and memory, and its launches.
#pragma once

#include "runtime/internals.hpp"

namespace reside::detail {

/// The caller serialises the calls that are not const.
class LoadedKernel {
 public:
  /// Throws an Error that gives the limit if the mesh doesn't fit the device. `view` may be null.
  LoadedKernel(Backend& backend, const Built& built, const Program& program, unsigned nodes,
               const MeshMode& mode, std::shared_ptr<void> view);

  unsigned nodes() const { return nodes_; }

  /// The most that it takes of any multiprocessor, where 1 is all.
  double share() const { return share_; }

  HostQueue& host() const { return *common_.host; }
  Kernel& kernel() const { return *kernel_; }
  const std::shared_ptr<void>& view_memory() const { return view_; }
  std::span<std::byte> view() const;

  /// In device memory, until `drop_scratch`. Only a C program has them.
  Ports* ports() const { return ports_; }

  u32 spare_bytes() const { return common_.spare_bytes; }
  bool keeps_memory() const { return parked_ != nullptr; }
  std::array<u64, kCounters> counters() const;
  void set_counters(const std::array<u64, kCounters>& values);
  std::vector<Tally> tallies() const;

  bool is_traced() const { return trace_ != nullptr; }
  void read_trace(std::span<TraceEvent> to, std::size_t first) const;

  /// The number of the latest launch that has got onto the device.
  u64 started() const;
  bool faulted() const { return std::atomic_ref(host().signals.faulted).load() != 0; }

  /// False also once the driver has failed, which ends every kernel.
  bool running() const noexcept;

  /// The same, or a graph's replay is, about which the driver can't be asked.
  bool running_or_replaying() const { return running() || (captured_ && executing_lone()); }

  /// `one_task_nodes` is as in Launch.
  void launch(u64 number, u64 first_ticket, u64 posts, unsigned one_task_nodes);

  /// `extra` must last until the launch has ended.
  void launch_lone(Stream stream, const Call& call, std::span<const u64> extra, u64 number);

  /// Whether any node has begun that lone launch.
  bool lone_has_started(u64 number) const;

  /// Whether every node has completed that lone launch's task. It is true for 0.
  bool lone_has_ended(u64 number) const;

  /// Whether a graph has replayed a launch that could not run, since the last call.
  bool take_refused_replay();

  /// Asks running tasks to leave, with no driver call.
  void ask_to_stop();

  /// Makes launches that have yet to start leave at once. It calls the driver.
  void refuse_launches() noexcept;

  /// Whether a node is inside a launch. It calls no driver.
  bool executing() const;

  /// Gives the launches some time to end. Returns whether they have, but for any that still wait
  /// for a stream or for their turn.
  bool await_end() const;

  /// For when no launch can follow.
  void drop_scratch() { scratch_.reset(); }

 private:
  bool in_lone_launch(unsigned node) const;
  bool executing_lone() const;

  Backend& backend_;
  unsigned nodes_;
  double share_ = 0;
  Seconds grace_;
  std::atomic<bool> captured_ = false;
  std::shared_ptr<void> host_;
  std::shared_ptr<void> device_;
  std::shared_ptr<void> view_;
  std::shared_ptr<void> scratch_;
  std::shared_ptr<void> parked_;
  std::shared_ptr<void> trace_;
  std::unique_ptr<Kernel> kernel_;
  Ports* ports_ = nullptr;
  Launch common_{};
};

/// Throws an Error that gives the limit if `bytes` are more than the device has.
std::shared_ptr<void> allocate_checked(Backend& backend, std::size_t bytes,
                                       std::string_view purpose);

}  // namespace reside::detail
