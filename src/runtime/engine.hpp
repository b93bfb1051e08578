// One loaded version of a program: the state behind a Mesh and its Tickets. engine.cpp has
// submitting and waiting, dependencies.cpp the order of tasks that share memory, lone_launch.cpp
// launches on a caller's stream, and supervision.cpp parking, faults and the end.
//
// One mutex guards it. The supervisor takes that mutex to park, and a driver call can block until
// the kernel has ended, such as a launch while another thread is in cudaFree. So while a launch is
// open, no thread calls the driver with the mutex held, and the supervisor calls it not at all.
#pragma once

#include <condition_variable>

#include "compile/build.hpp"
#include "runtime/lone_launches.hpp"
#include "runtime/patience.hpp"
#include "runtime/roster.hpp"
#include "runtime/task_queue.hpp"
#include "support/fork.hpp"

namespace reside::detail {

/// What all versions of a mesh share.
struct MeshSettings {
  std::atomic<u64> deadline_ns = 0;
  std::atomic<Seconds> park_delay{std::chrono::milliseconds(1)};
};

class Engine : public std::enable_shared_from_this<Engine> {
 public:
  enum class Refusal { none, timed_out, sealed };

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

  /// Whether this process is a forked child of the one that loaded it.
  bool inherited() const { return fork_depth_ != fork_depth(); }
  void require_own_process() const;

  /// Throws Error unless the program and the mesh can take the request.
  void check(Request& request) const;

  /// Queues checked requests, and gives each one's ticket to `take`. Unless it returns `none`, the
  /// rest are still to be queued. `timeout` is for each wait for room or for another mesh.
  template <class Take>
  Refusal submit(std::span<Request> requests, Seconds timeout, MemoryWait& wait, Take take) {
    Lock lock(mutex_);
    for (Request& request : requests) {
      Outcome* outcome = nullptr;
      if (const Refusal refusal = enqueue(lock, request, timeout, wait, outcome);
          refusal != Refusal::none)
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

  /// The same for the tasks and launches of a record in a Region.
  bool await_use(const MeshUse& use, Seconds timeout);

  /// Whether the stream has been made to wait for all of those.
  bool holds_back(Stream stream, const MeshUse& use);

  /// For a ticket that has ended. Throws its Fault, or Cancelled.
  Value result(u64 ticket, const Outcome& outcome);
  void precede(Stream stream, u64 ticket);
  void cancel(u64 first, u64 end);

  /// The work so far, which `drain` waits for and removes as it ends.
  struct Backlog {
    u64 first_ticket;
    u64 end_ticket;
    u64 lone_launch;
  };
  Backlog backlog();

  /// Whether it has all ended in time, in whatever way.
  bool drain(Backlog& backlog, Seconds timeout);
  void drain();

  /// Not for lone launches, which need neither the Mesh nor the caller.
  void drain_tickets();

  /// Lets go of the buffers of what has ended, and lets what it printed appear.
  void settle();
  void throw_if_faulted();

  /// The same, unless some call has thrown that fault already.
  void throw_unseen_fault();
  bool halted() const { return halted_; }

  /// For a version that has been replaced, and whose graph has been replayed since.
  void throw_if_replayed();

  /// While it is sealed, it takes no task. Returns the next ticket.
  u64 seal(bool sealed);

  /// Ends the open launch after its tasks so far.
  void park();

  /// Ends every ticket, and the kernel. `reason` goes into the message of those that it cancels.
  void stop(const char* reason);

  /// The same if no stream or graph needs the mesh. Otherwise it lets the running tasks end.
  void stop_tickets(const char* reason);

  /// Stops it for an upgrade, or for a reset, which forgets its fault.
  void replace(const char* reason, bool forgets_fault);

  /// Must come before destruction, and after one of the three above.
  void close() noexcept;

  /// Asks the kernel to end, and waits for nothing.
  void interrupt();

  // For the roster, which holds its lock.
  bool awake();

  /// Whether a closed engine's launches have all ended. It takes note of their fault.
  bool has_ended();
  bool is_runaway() const { return seems_runaway() && residency_->running_or_replaying(); }

  /// By the nodes' own reports alone, with no driver call.
  bool seems_runaway() const { return stuck_ && residency_->executing(); }
  bool exclusive() const { return mode_.exclusive; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Clock = Patience::Clock;

  struct Captured;

  /// A stream that waits for the tickets and lone launches below these. One handle can stand for
  /// a stream of each thread.
  struct StreamWait {
    void* stream = nullptr;
    std::thread::id thread;
    u64 tickets = 0;
    u64 launches = 0;
  };

  template <class Condition>
  bool await_condition(const Condition& holds, Seconds timeout) {
    if (holds()) return true;
    for (const Patience patience; !holds();) {
      const bool expired = timeout != Seconds::max() && patience.elapsed() >= timeout;
      if (expired || patience.rest() || residency_->faulted()) look_for_trouble();
      if (expired) return holds();
    }
    return true;
  }

  Refusal enqueue(Lock& lock, Request& request, Seconds timeout, MemoryWait& wait,
                  Outcome*& outcome);
  void throw_if_halted();
  bool fits_open_launch(const Request& request) const;
  Outcome& push(Request& request, TicketSet& earlier);
  void prepare_launch(const Request& request, const std::vector<Engine*>& rivals);
  Outcome& push_and_launch(Request& request, TicketSet& earlier);
  void retire(Lock& lock);

  bool claim_buffers(const Request& request, MemoryWait& wait, TicketSet& earlier);
  void add_dependencies(const Request& request, TicketSet& earlier) const;
  void note_stream_wait(Stream stream);

  void start_lone(Stream stream, const std::shared_ptr<LoneLaunch>& launch);
  Refusal capture_lone(Stream stream, const Request& request,
                       const std::shared_ptr<LoneLaunch>& launch);
  bool await_lone(u64 number, Seconds timeout);
  void retire_lone(Lock& lock);
  std::shared_ptr<SharedFault> notice_stale_replay();

  void close_launch();
  void supervise();
  void look_for_trouble();
  void notice_fault();
  bool overdue(u64 pending);
  bool lone_is_overdue(const LoneLaunch& launch);
  Seconds time_in_stage(u64 stage);
  void begin_halt();
  void halt();
  void fail(const std::string& driver_error);
  void fail_to_launch(u64 ticket, const Error& error);
  void end_with(const Fault& fault);
  void abandon(Outcome::State state);
  std::string subject(u64 ticket) const;
  u64 shown(u64 ticket) const {
    return ticket == mode_.init_ticket || ticket >= kLoneTicket ? 0 : ticket;
  }

  Backend& backend_;
  Roster& roster_;
  const Manifest manifest_;
  const Interface interface_;
  const Interface::Task no_init_{"", false, {}, {}, kNoTask};
  const MeshMode mode_;
  const std::shared_ptr<MeshSettings> settings_;
  const unsigned fork_depth_ = fork_depth();
  std::unique_ptr<Residency> residency_;

  /// Set before tickets are abandoned. From then on only their Outcomes say how they ended.
  std::atomic<bool> halted_ = false;
  std::atomic<bool> abandoned_ = false;  ///< They have been, and so have the lone launches.
  std::atomic<bool> stuck_ = false;      ///< The kernel did not stop when it was asked to.
  std::atomic<bool> slow_ = false;       ///< The first pending task has been that for a while.
  bool known_asleep_ = true;             ///< Guarded by the roster's lock.

  alignas(64) std::mutex mutex_;
  TaskQueue queue_;
  u64 launch_ = 0;  ///< The latest one's number, its first ticket, and when it was made.
  u64 launch_ticket_ = 0;
  Clock::time_point launch_time_;
  bool open_ = false;  ///< It takes further tasks.
  bool sealed_ = false;
  bool closed_ = false;
  bool replaced_ = false;
  LoneLaunches lone_{*residency_};
  StreamWait stream_wait_;
  std::shared_ptr<SharedFault> fault_;
  const char* stop_reason_ = nullptr;
  /// Stands for the first pending task and whether it has started, and since when that was so.
  u64 watched_stage_ = ~u64{0};
  Clock::time_point watched_since_;
  std::condition_variable woken_;
  std::thread supervisor_;
};

}  // namespace reside::detail
