// The state behind a Mesh and its Tickets.
//
// One mutex guards it. The parker takes that mutex to end an idle kernel, and driver calls such as
// a free can block until that kernel ends. So while the kernel is awake, no thread calls the driver
// with the mutex held.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "compile/build.hpp"
#include "runtime/patience.hpp"
#include "runtime/residency.hpp"
#include "runtime/task_queue.hpp"

namespace reside::detail {

/// Such as `task "relax" (ticket 41)`.
std::string task_subject(const std::string& task, u64 ticket);

class MeshCore : public std::enable_shared_from_this<MeshCore> {
 public:
  MeshCore(Backend& backend, Built built, Manifest manifest, unsigned nodes, const MeshMode& mode);

  const Manifest& manifest() const { return manifest_; }
  const Interface& interface() const { return interface_; }
  const Residency& residency() const { return residency_; }

  void set_deadline(Seconds deadline);
  Ticket submit_init();
  Ticket submit(const Interface::Task& task, std::span<const Argument> arguments);

  /// Whether the ticket has ended in time. Throws if it never will.
  bool wait(u64 ticket, Seconds timeout);
  Value result(u64 ticket, const Outcome& outcome);
  void drain();

  /// Stops the kernel and the parker. Must come before destruction.
  void close() noexcept;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void pack(const Interface::Task& task, std::span<const Argument> arguments, Call& call,
            Held& held) const;
  void retire(Lock& lock);
  void launch_alone(u64 ticket, bool grid);
  void settle(Lock& lock);
  void supervise();
  void throw_if_over();
  bool overdue();
  std::string subject(u64 ticket) const;
  void park_when_idle();

  Backend& backend_;
  const Manifest manifest_;
  const Interface interface_;
  const bool launch_per_task_;
  std::atomic<u64> deadline_ns_ = 0;

  std::mutex mutex_;
  Residency residency_;
  TaskQueue queue_;
  std::optional<Fault> fault_;
  bool closed_ = false;
  u64 watched_ticket_ = ~u64{0};  ///< The first pending ticket, and since when it has been that.
  Patience::Clock::time_point watched_since_;
  std::condition_variable woken_;
  std::thread parker_;
  /// Keeps alive all that a kernel which won't stop can reach.
  std::shared_ptr<MeshCore> abandoned_;
};

}  // namespace reside::detail
