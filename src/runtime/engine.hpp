// One loaded version of a program: the state behind a Mesh and its Tickets. It knows nothing of the
// device's other meshes, and never waits for a turn. MeshVersions, Supervisor and DeviceScheduler
// call it, and it calls none of them.
//
//   engine.cpp         submitting, waiting and cancelling
//   engine_order.cpp   the order of tasks that share memory
//   engine_launch.cpp  launches on a caller's stream
//   engine_stop.cpp    deadlines, faults and the end
//
// One mutex guards it. The supervisor takes that mutex to park, and a driver call can block until
// the kernel has ended, such as a launch while another thread is in cudaFree. So while the mesh is
// resident, no thread calls the driver with the mutex held, and the supervisor calls it not at all.
#pragma once

#include <condition_variable>

#include "compile/build.hpp"
#include "runtime/host_backoff.hpp"
#include "runtime/lone_launches.hpp"
#include "runtime/mesh_state.hpp"
#include "runtime/task_queue.hpp"
#include "support/fork.hpp"

namespace reside::detail {

/// What all versions of a mesh share.
struct MeshSettings {
  std::atomic<u64> deadline_ns = 0;
  std::atomic<Seconds> park_delay{std::chrono::milliseconds(1)};
};

/// The right to launch, which DeviceScheduler gives out, and the kernels that a launch must follow.
struct Turn {
  std::unique_lock<std::mutex> lock;
  std::vector<const Kernel*> rivals;
};

class Engine : public std::enable_shared_from_this<Engine> {
 public:
  using Clock = HostBackoff::Clock;

  /// Why a request was not taken.
  enum class Obstacle { none, needs_turn, queue_full, other_mesh, sealed };

  Engine(Backend& backend, const Program& program, Interface interface,
         std::unique_ptr<LoadedKernel> loaded, const MeshMode& mode,
         std::shared_ptr<MeshSettings> settings);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  const DeviceInfo& device() const { return backend_.info(); }
  const Manifest& manifest() const { return manifest_; }
  const Interface& interface() const { return interface_; }
  const MeshMode& mode() const { return mode_; }
  const MeshSettings& settings() const { return *settings_; }
  const MeshState& state() const { return state_; }
  LoadedKernel& loaded() const { return *loaded_; }

  /// Of the resident kernel.
  u64 launches();

  /// Lone ones too. It needs the scheduler's lock, under which all are made.
  u64 all_launches() const { return launch_ + lone_.count(); }

  /// Whether this process is a forked child of the one that loaded it.
  bool inherited() const { return process_.is_ancestor(); }

  // Submitting.

  /// Throws Error unless the program and the mesh can take the request.
  void check(Request& request, const Interface::Task& task) const;
  void check_init(Request& request) const;

  /// Queues checked requests from the front, removes them, and gives each one's ticket to `take`.
  /// A turn serves one request, and is then given up.
  template <class Take>
  Obstacle submit(std::span<Request>& requests, Turn& turn, MemoryWait& wait, Take take) {
    for (Lock lock(mutex_); !requests.empty(); requests = requests.subspan(1)) {
      Outcome* outcome = nullptr;
      const Obstacle obstacle = enqueue(lock, requests.front(), turn, wait, outcome);
      if (turn.lock) turn = {};
      if (obstacle != Obstacle::none) return obstacle;
      take(*outcome, queue_.next_ticket() - 1);
    }
    return Obstacle::none;
  }

  static Ticket ticket(std::shared_ptr<Engine> engine, Outcome& outcome, u64 number) {
    return {std::move(engine), outcome, number};
  }

  /// For a checked request.
  std::shared_ptr<LoneLaunch> make_lone_launch(const Request& request) const;

  /// Each needs the scheduler's lock. The second is for a stream that is capturing a graph, which
  /// must own the launch.
  Obstacle launch_lone(Stream stream, const Request& request,
                       const std::shared_ptr<LoneLaunch>& launch, MemoryWait& wait);
  Obstacle capture_lone(Stream stream, const Request& request,
                        const std::shared_ptr<LoneLaunch>& launch);

  /// For after launch_lone. Where the calling thread is the stream, it waits for the launch.
  void finish_lone(const LoneLaunch& launch);

  // Waiting. Each returns whether the work has ended in time, in whatever way, and throws what
  // the check of an InterruptibleWaits does.

  struct Backlog {
    u64 first_ticket;
    u64 end_ticket;
    u64 lone_launch;
  };

  /// The work so far, and a wait for such work.
  Backlog backlog();
  void drain(Backlog backlog);

  bool await(u64 ticket, Seconds timeout);
  bool await_room(Seconds timeout);
  bool await_use(const MeshUse& use, Seconds timeout);

  /// For a ticket that has ended. The second throws its Fault, or Cancelled.
  Ticket::Status status(u64 ticket, const Outcome& outcome, u64& bits);
  Value result(u64 ticket, const Outcome& outcome);

  /// Lets go of the buffers of what has ended, and lets what it printed appear.
  void settle();

  /// Makes the stream wait for the ticket, and says whether it has been made to for a whole use.
  void precede(Stream stream, u64 ticket);
  bool holds_back(Stream stream, const MeshUse& use);

  void cancel(u64 first, u64 end);

  /// Ends the resident launch after its tasks so far.
  void park();

  // Supervising.

  /// The first task or lone launch that has not ended.
  struct Pending {
    u64 stage;  ///< Changes when it starts, and when the next takes its place.
    u64 ticket;
    bool started;
    u64 deadline_ns;
    u64 queued_ns;  ///< How long it may have to wait on a node that has started.
  };

  struct Progress {
    std::optional<Pending> pending;
    u64 next_ticket;
    u64 launches;
    Clock::time_point latest_launch;
    unsigned busy_nodes;  ///< An estimate.
    std::shared_ptr<const SharedFault> fault;
  };

  /// It first takes note of a fault.
  Progress progress();

  /// Returns after the timeout, or once the mesh is closed or has launched since `seen`.
  void await_launch(const Progress& seen, Seconds timeout);

  /// While a task is slow, those who wait ask the driver whether it has failed.
  void set_slow(bool slow) { slow_ = slow; }

  /// Ends the mesh with a fault, unless the stage has changed.
  void expire(u64 stage);

  // Faults and the end.

  void notice_fault();
  void throw_if_faulted();

  /// The same, unless some call has thrown that fault already.
  void throw_unseen_fault();

  /// For a version that has been replaced, and whose graph has been replayed since.
  void throw_if_replayed();

  /// While it is sealed, it takes no task. Returns the next ticket.
  u64 seal();
  void unseal();

  /// Ends every ticket, and the kernel. `reason` goes into the message of those that it cancels.
  void stop(const char* reason);

  /// The same if no stream or graph needs the mesh. Otherwise it lets the running tasks end.
  void stop_tickets(const char* reason);

  /// Asks the kernel to end, and waits for nothing.
  void interrupt();
  void forget_fault();

  /// For after one of the two stops. Returns has_ended().
  bool close();

  /// Whether all launches have ended. It takes note of their fault.
  bool has_ended();

  /// Whether a kernel that would not stop still runs. The second goes by the nodes' own reports
  /// alone, and calls no driver.
  bool is_runaway() const { return seems_runaway() && loaded_->running_or_replaying(); }
  bool seems_runaway() const { return state_.stuck() && loaded_->executing(); }

  /// For just before destruction.
  std::unique_ptr<LoadedKernel> give_up_kernel() { return std::move(loaded_); }

 private:
  using Lock = std::unique_lock<std::mutex>;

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
    for (const HostBackoff backoff; !holds();) {
      const bool expired = timeout != Seconds::max() && backoff.elapsed() >= timeout;
      if (expired || backoff.pause_interruptibly() || loaded_->faulted()) ask_for_failure();
      if (expired) return holds();
    }
    return true;
  }

  void require_own_process() const;
  bool await_lone(u64 number, Seconds timeout);
  void ask_for_failure();

  // The rest need the mutex.
  Obstacle enqueue(Lock& lock, Request& request, const Turn& turn, MemoryWait& wait,
                   Outcome*& outcome);
  bool fits_resident_launch(const Request& request) const;
  void prepare_launch(const Request& request, const Turn& turn);
  Outcome& push(Request& request, TicketSet& earlier);
  Outcome& push_and_launch(Request& request, TicketSet& earlier);
  void retire(Lock& lock);
  void retire_lone(Lock& lock);
  void close_launch();

  bool claim_buffers(const Request& request, MemoryWait& wait, TicketSet& earlier);
  void add_dependencies(const Request& request, TicketSet& earlier) const;
  bool stream_waits_for(Stream stream, u64 tickets, u64 launches) const;
  void note_stream_wait(Stream stream);

  std::optional<Pending> first_pending() const;
  void throw_if_halted();
  void check_for_fault();
  std::shared_ptr<SharedFault> check_for_stale_replay();
  void begin_stop();
  bool halt();
  void fail(const std::string& driver_error);
  void fail_to_launch(u64 ticket, const Error& error);
  void finish_stop(bool kernel_left, const std::optional<Fault>& fault);
  std::string subject(u64 ticket) const;
  u64 shown(u64 ticket) const;

  Backend& backend_;
  const Manifest manifest_;
  const Interface interface_;
  const Interface::Task no_init_{"", false, {}, {}, kNoTask};
  const MeshMode mode_;
  const std::shared_ptr<MeshSettings> settings_;
  const OwningProcess process_;
  std::unique_ptr<LoadedKernel> loaded_;
  MeshState state_;
  std::atomic<bool> slow_ = false;

  alignas(64) std::mutex mutex_;
  TaskQueue queue_;
  u64 launch_ = 0;  ///< The latest one's number, its first ticket, and when it was made.
  u64 launch_ticket_ = 0;
  Clock::time_point launch_time_;
  LoneLaunches lone_{*loaded_};
  StreamWait stream_wait_;
  std::shared_ptr<SharedFault> fault_;
  const char* stop_reason_ = nullptr;
  std::condition_variable launched_;
};

}  // namespace reside::detail
