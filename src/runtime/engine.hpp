// One loaded version of a program: the state behind a Mesh and its Tickets. engine.cpp has what
// callers do, and supervision.cpp parking, faults and the end.
//
// One mutex guards it. The supervisor takes that mutex to park, and a driver call can block until
// the kernel has ended, such as a launch while another thread is in cudaFree. So while a launch is
// open, no thread calls the driver with the mutex held, and the supervisor calls it not at all.
#pragma once

#include <condition_variable>

#include "compile/build.hpp"
#include "runtime/patience.hpp"
#include "runtime/roster.hpp"
#include "runtime/task_queue.hpp"

namespace reside::detail {

/// What all versions of a mesh share.
struct MeshSettings {
  std::atomic<u64> deadline_ns = 0;
  std::atomic<Seconds> park_delay{std::chrono::milliseconds(1)};
};

class Engine : public std::enable_shared_from_this<Engine> {
 public:
  enum class Refusal { none, full, sealed };

  /// The caller has the roster's lock for a load, and enrols it.
  Engine(Backend& backend, const Program& program, Interface interface,
         std::unique_ptr<Residency> residency, const MeshMode& mode,
         std::shared_ptr<MeshSettings> settings);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  const Manifest& manifest() const { return manifest_; }
  const Interface& interface() const { return interface_; }
  Residency& residency() const { return *residency_; }
  u64 launches();

  void run_init();

  /// Throws Error unless the program and the mesh can take the request.
  void check(Request& request) const;

  /// Queues checked requests, and gives each one's ticket to `take`. Unless it returns `none`, the
  /// rest are still to be queued.
  template <class Take>
  Refusal submit(std::span<Request> requests, bool blocks, Take take) {
    Lock lock(mutex_);
    for (Request& request : requests) {
      Outcome* outcome = nullptr;
      if (const Refusal refusal = enqueue(lock, request, blocks, outcome); refusal != Refusal::none)
        return refusal;
      take(*outcome, queue_.next_ticket() - 1);
    }
    return Refusal::none;
  }

  static Ticket ticket(std::shared_ptr<Engine> engine, Outcome& outcome, u64 number) {
    return {std::move(engine), outcome, number};
  }

  Refusal launch_lone(Stream stream, Request& request);

  /// Whether the ticket has ended in time.
  bool await(u64 ticket, Seconds timeout);

  /// For a ticket that has ended. Throws its Fault, or Cancelled.
  Value result(u64 ticket, const Outcome& outcome);
  void precede(Stream stream, u64 ticket);
  void cancel(u64 first, u64 end);

  /// The first ticket that may be pending, and the next one to be given out.
  std::pair<u64, u64> unretired();

  /// Waits for the tasks so far, whatever their ends.
  void drain();

  /// Lets go of the buffers of what has ended, and lets what it printed appear.
  void settle();
  void throw_if_faulted();

  /// While it is sealed, it takes no task. Returns the next ticket.
  u64 seal(bool sealed);

  /// Ends the open launch after its tasks so far.
  void park();

  /// Ends every ticket, and the kernel. `reason` goes into the message of those that it cancels.
  void stop(const char* reason);

  /// Must come before destruction.
  void close(const char* reason) noexcept;

  /// Asks the kernel to end, and waits for nothing.
  void interrupt();

  // For the roster, which holds its lock.
  bool awake();
  bool is_runaway() const { return stuck_ && residency_->executing() && residency_->running(); }
  bool exclusive() const { return mode_.exclusive; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Clock = Patience::Clock;

  Refusal enqueue(Lock& lock, Request& request, bool blocks, Outcome*& outcome);
  void throw_if_halted();
  bool fits_open_launch(const Request& request) const;
  Outcome& push(Request& request);
  Outcome& push_and_launch(Request& request, const std::vector<Engine*>& rivals);
  void retire(Lock& lock);
  void await_lone(const Request& request);

  void close_launch();
  void supervise();
  void look_for_trouble();
  void notice_fault();
  bool overdue(u64 pending);
  void begin_halt();
  void halt();
  void fail(const std::string& driver_error);
  void end_with(const Fault& fault);
  std::string subject(u64 ticket) const;
  u64 shown(u64 ticket) const { return ticket == mode_.init_ticket ? 0 : ticket; }

  Backend& backend_;
  Roster& roster_;
  const Manifest manifest_;
  const Interface interface_;
  const MeshMode mode_;
  const std::shared_ptr<MeshSettings> settings_;
  std::unique_ptr<Residency> residency_;

  /// Set before tickets are abandoned. From then on only their Outcomes say how they ended.
  std::atomic<bool> halted_ = false;
  std::atomic<bool> stuck_ = false;  ///< The kernel did not stop when it was asked to.
  std::atomic<bool> slow_ = false;   ///< The first pending task has been that for a while.
  bool known_asleep_ = true;         ///< Guarded by the roster's lock.

  alignas(64) std::mutex mutex_;
  TaskQueue queue_;
  u64 launch_ = 0;  ///< The latest one's number, its first ticket, and when it was made.
  u64 launch_ticket_ = 0;
  Clock::time_point launch_time_;
  bool open_ = false;  ///< It takes further tasks.
  bool sealed_ = false;
  bool closed_ = false;
  std::optional<Fault> fault_;
  const char* stop_reason_ = nullptr;
  /// Twice the first pending ticket, plus 1 if its launch has started, and since when it was that.
  u64 watched_stage_ = ~u64{0};
  Clock::time_point watched_since_;
  std::condition_variable woken_;
  std::thread supervisor_;
};

}  // namespace reside::detail
