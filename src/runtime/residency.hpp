// A mesh's kernel and memory, through launching, parking and stopping.
#pragma once

#include "backend/backend.hpp"

namespace reside::detail {

struct MeshMode {
  /// Each task has a launch of its own, and a node task always runs on node 0.
  bool launch_per_task = false;
  std::shared_ptr<Examination> examination;
};

/// The caller serialises wake, park and stop.
class Residency {
 public:
  /// Throws an Error that gives the limit if the mesh doesn't fit the device.
  Residency(Backend& backend, const std::string& image, const Manifest& manifest, unsigned nodes,
            const MeshMode& mode);

  unsigned nodes() const { return nodes_; }
  HostQueue& host() const { return *launch_.host; }
  std::span<std::byte> view() const;
  std::array<u64, kCounters> counters() const;

  bool awake() const { return awake_; }

  /// Whether the latest launch has got onto the device, where it may have had to wait its turn.
  bool started() const;
  bool faulted() const;
  const Kernel& kernel() const { return *kernel_; }

  /// Launches the kernel, whose first task will be `ticket`. Every earlier one must have ended.
  void wake(u64 ticket);

  /// The same for that task alone, which must be in the queue.
  void launch_one(u64 ticket, bool grid);

  /// Asks the nodes to leave. It makes no driver call, so it works while another thread is blocked
  /// inside the driver, waiting for this very kernel.
  void park();

  /// Parks, and gives the nodes some time to leave, unless they have overstayed before. Returns
  /// whether they have.
  bool stop();

 private:
  void launch(u64 ticket, unsigned one_task_nodes);

  unsigned nodes_;
  Seconds grace_;
  std::unique_ptr<Memory> host_;
  std::unique_ptr<Memory> device_;
  std::unique_ptr<Memory> view_;
  std::unique_ptr<Memory> scratch_;
  std::unique_ptr<Kernel> kernel_;
  Launch launch_{};
  bool awake_ = false;
};

/// Throws an Error that gives the limit if `bytes` are more than the device has.
std::unique_ptr<Memory> allocate_checked(Backend& backend, std::size_t bytes,
                                         std::string_view purpose);

}  // namespace reside::detail
