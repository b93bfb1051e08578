// A program that is loaded on a device.
#pragma once

#include <limits>
#include <reside/batch.hpp>
#include <reside/compile.hpp>
#include <reside/interruptible_waits.hpp>
#include <reside/service.hpp>

namespace reside {
namespace detail {
class MeshVersions;
}

/// As a rate: each run starts when the one before has ended.
constexpr double kContinuously = std::numeric_limits<double>::infinity();

/// The host's side of the view. It keeps its bytes alive, and they are the mesh's until an upgrade
/// changes view_bytes. get and set are atomic, may be used while tasks run, and throw Error for an
/// offset that is out of range or misaligned.
class MeshView {
 public:
  template <class T>
  T get(std::size_t offset) const {
    return get(type_of<T>(), offset).template as<T>();
  }
  Value get(Type type, std::size_t offset) const;

  template <class T>
  void set(std::size_t offset, T value) const {
    set(type_of<T>(), offset, value);
  }
  void set(Type type, std::size_t offset, const Value& value) const;

  /// For when no task is using them.
  std::span<std::byte> bytes() const { return bytes_; }

 private:
  friend class Mesh;
  MeshView(std::span<std::byte> bytes, std::shared_ptr<void> owner)
      : bytes_(bytes), owner_(std::move(owner)) {}

  std::span<std::byte> bytes_;
  std::shared_ptr<void> owner_;
};

/// Since the mesh was loaded, reset or upgraded.
struct MeshActivity {
  struct Node {
    std::uint64_t tasks = 0;  ///< A grid task counts on every node, and the init task on none.
    Seconds busy{};
  };

  std::vector<Node> nodes;
  std::uint64_t launches = 0;  ///< Of the resident kernel.
};

/// One item of a C program's job.
struct JobResult {
  std::uint64_t item = 0;
  std::uint32_t result = 0;
  unsigned attempts = 0;
  bool failed = false;  ///< Each attempt returned MESH_R_JOB_FAIL, so it has neither of the next.
  std::string record;   ///< Its bytes of `job_out`.
  std::string payload;  ///< Its bytes of `job_payload`.
};

/// Tasks whose buffers overlap run in the order of the calls, unless both only read. Other node
/// tasks run side by side, in any order. A grid task starts when all earlier tasks have ended, and
/// ends before any later one starts. Any number of threads may use a mesh at once.
class Mesh {
 public:
  Mesh(Mesh&&) noexcept;
  Mesh& operator=(Mesh&&) noexcept;

  /// Waits for the submitted tasks, unless an exception is leaving its scope, and then closes.
  ~Mesh();

  /// Queues a task. Blocks if the one submitted 1,024 earlier has not ended, or one of another mesh
  /// that it must come after. Throws Error if the arguments don't match the task's parameters, and
  /// Fault if the mesh has faulted.
  Ticket submit(const TaskOptions& options, std::string_view task,
                std::span<const Argument> arguments);

  template <TaskArgument... Arguments>
  Ticket submit(const TaskOptions& options, std::string_view task, const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    return submit(options, task, std::span<const Argument>(all));
  }

  template <class... Arguments>
  Ticket submit(std::string_view task, const Arguments&... arguments) {
    return submit(TaskOptions{}, task, arguments...);
  }

  /// Queues the tasks in order, once all of them have been checked.
  void submit(Batch& batch);

  /// As submit, but queues and returns nothing where that would block.
  std::optional<Ticket> try_submit(const TaskOptions& options, std::string_view task,
                                   std::span<const Argument> arguments);

  template <TaskArgument... Arguments>
  std::optional<Ticket> try_submit(const TaskOptions& options, std::string_view task,
                                   const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    return try_submit(options, task, std::span<const Argument>(all));
  }

  template <class... Arguments>
  std::optional<Ticket> try_submit(std::string_view task, const Arguments&... arguments) {
    return try_submit(TaskOptions{}, task, arguments...);
  }

  /// Runs a grid task as one kernel on the caller's stream, in order with the mesh's other tasks.
  /// It has no ticket and no result, and a later call throws its fault. The mesh and the buffers
  /// last as long as the stream, or a graph that captures the launch, can use them. A graph's
  /// replay is ordered only through its stream, and after a reset or an upgrade the graph must be
  /// captured again.
  void launch(Stream stream, std::string_view task, std::span<const Argument> arguments);

  template <TaskArgument... Arguments>
  void launch(Stream stream, std::string_view task, const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    launch(stream, task, std::span<const Argument>(all));
  }

  /// Runs a node task for each record of a pipe, in order, with no host in between. The first
  /// argument is that pipe, and the task gets the record in its place. Once the pipe is closed and
  /// empty, the pipes that the task sends to are closed too, unless another service sends to them.
  Service serve(std::string_view task, std::span<const Argument> arguments);

  template <TaskArgument... Arguments>
  Service serve(std::string_view task, const RawPipe& input, const Arguments&... arguments) {
    const std::array<Argument, 1 + sizeof...(Arguments)> all{Argument(input),
                                                             Argument(arguments)...};
    return serve(task, std::span<const Argument>(all));
  }

  /// Runs a task `hz` times a second by the device's clock, or kContinuously.
  Service repeat(double hz, std::string_view task, std::span<const Argument> arguments);

  template <TaskArgument... Arguments>
  Service repeat(double hz, std::string_view task, const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    return repeat(hz, task, std::span<const Argument>(all));
  }

  /// The same as the manifest's `policy` says, for the one task without parameters, or batches of a
  /// C program's op 0.
  Service repeat();

  /// Gives these bytes to a C program's MESH_OP_REQ, and returns its response.
  std::string request(std::string_view bytes);

  /// Runs up to 2^24 items of a C program's job, in batches of `fanout`, with three attempts each.
  std::vector<JobResult> run_jobs(std::uint64_t first, std::size_t count);

  /// The pipe that a C program pops from, if it has one.
  std::optional<RawPipe> inbox() const;

  /// Waits until every task and launch so far has ended. Throws Fault if the mesh has faulted.
  void drain();

  /// The same, but it throws only a fault that no call has thrown yet.
  void finish();

  /// Ticket::cancel for every task so far.
  void cancel();

  /// Cancels the submitted tasks that have not ended, and takes no more.
  void close();

  /// Cancels what has not ended, forgets any fault, and starts the program afresh with its init
  /// task. The view and the counters stay, and tickets go on counting.
  void reset();

  /// Lets the tasks so far end, and then does the same with another program, or with the present
  /// one and other constants. If it throws, the mesh and its view are as they were.
  void upgrade(const Program& program, const Constants& constants = {});
  void upgrade(const Constants& constants);

  /// An upgrade to the program and the constants from before the latest upgrade or rollback.
  void rollback();

  /// Lets the kernel exit as soon as the tasks so far have ended. The next submit launches it
  /// again.
  void park();

  /// How long the mesh idles before it parks by itself.
  void set_park_delay(Seconds delay);

  /// How long each task submitted from now on may run.
  void set_deadline(Seconds deadline);

  Device device() const;
  unsigned nodes() const;
  Manifest manifest() const;
  Interface interface() const;
  MeshView view() const;

  /// The counters that the manifest names.
  std::map<std::string, std::uint64_t> counters() const;
  MeshActivity activity() const;

  /// MeshActivity::launches alone, which needs no copy from the device.
  std::uint64_t launches() const;

  /// The timeline so far, as JSON in the Chrome trace format. It needs Debugging::trace.
  std::string trace() const;

 private:
  friend struct detail::Internals;
  explicit Mesh(std::unique_ptr<detail::MeshVersions> versions);

  std::unique_ptr<detail::MeshVersions> versions_;
};

}  // namespace reside
