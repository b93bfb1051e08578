// Finding bugs without a GPU. docs/guides/check.md says what a check finds, and what it cannot.
#pragma once

#include <functional>
#include <reside/device.hpp>

namespace reside {
namespace detail {
class Checker;
}

struct CheckOptions {
  /// The GPU to compare the CPU with, as for Device::open. "cpu" leaves the GPU out.
  std::string device = "auto";
  unsigned schedules = 8;  ///< Ascending, descending, and then shuffled ones.
  std::uint64_t seed = 1;  ///< Of the first shuffled schedule. Each further one adds 1.
  Constants constants;
  Seconds deadline = kDefaultDeadline;

  /// What may depend on the threads' order, and is not compared: a buffer, by its parameter's name
  /// or its argument's number from 1, or "result", "view" or "counters". Races in it are still
  /// found.
  std::vector<std::string> any_order{};
};

/// One run of the tasks, on a fresh mesh.
class Trial {
 public:
  /// Where to make this trial's buffers.
  const Device& device() const { return device_; }

  /// For its view, counters and interface.
  const Mesh& mesh() const { return mesh_; }

  /// 0 for the first trial, with which all others are compared.
  unsigned number() const { return number_; }

  /// Runs a task to its end, and then compares its result, its buffers, the view and the counters.
  /// A finding ends the trial with an exception that only `check` should catch.
  Value run(std::string_view task, std::span<const Argument> arguments);

  template <TaskArgument... Arguments>
  Value run(std::string_view task, const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    return run(task, std::span<const Argument>(all));
  }

  /// The same for a task that the real caller would submit and not wait for, so that node tasks may
  /// run side by side. Of the options, only `concurrent` may be set.
  Value submit(const TaskOptions& options, std::string_view task,
               std::span<const Argument> arguments);

  template <TaskArgument... Arguments>
  Value submit(const TaskOptions& options, std::string_view task, const Arguments&... arguments) {
    const std::array<Argument, sizeof...(Arguments)> all{Argument(arguments)...};
    return submit(options, task, std::span<const Argument>(all));
  }

  template <TaskArgument... Arguments>
  Value submit(std::string_view task, const Arguments&... arguments) {
    return submit(TaskOptions{}, task, arguments...);
  }

  /// Where the real caller would wait for all that it has submitted.
  void drain();

 private:
  friend class detail::Checker;
  Trial(detail::Checker& checker, Device device, Mesh mesh, unsigned number)
      : checker_(checker), device_(device), mesh_(std::move(mesh)), number_(number) {}

  detail::Checker& checker_;
  Device device_;
  Mesh mesh_;
  unsigned number_;
};

struct Finding {
  enum class Kind {
    race,              ///< Nothing orders two accesses to a place, one of them a write.
    unwritten_shared,  ///< A result depends on shared memory that nothing wrote.
    devices,           ///< The GPU differs from the CPU.
    fault,
    order,  ///< There is no race, but two schedules differ.
  };

  struct Access {
    std::uint64_t ticket = 0;
    unsigned node = 0;
    unsigned thread = 0;  ///< Within the node.
    bool writes = false;
    bool atomic = false;
    std::string file;
    unsigned line = 0;  ///< 0 if it is unknown.
  };

  struct Race {
    std::string place;
    std::string array;
    std::string index;  ///< Of the element in a buffer, and of the byte anywhere else.
    std::array<Access, 2> accesses;
    std::string missing;
  };

  /// The first place that differs. Bytes of unknown type are taken as a u32.
  struct Difference {
    std::string place;
    Type type;
    std::uint64_t expected_bits = 0;  ///< In the first trial.
    std::uint64_t actual_bits = 0;
  };

  Kind kind = Kind::fault;
  std::string message;
  std::string schedule;    ///< "ascending", "descending", "shuffled", or the GPU's id.
  std::uint64_t seed = 0;  ///< As CheckOptions::seed, it replays the finding.
  std::uint64_t ticket = 0;
  std::optional<Difference> difference;
  std::optional<Fault> fault;
  std::optional<Race> race;
};

struct CheckReport {
  bool passed() const { return !finding; }

  std::optional<Finding> finding;    ///< The first.
  std::vector<std::string> devices;  ///< "cpu", and the GPU if there is one to compare.
  unsigned nodes = 0;
};

/// Calls `tasks` for each trial, and it must make the same calls each time. Throws Error for bad
/// input, and CompileError, as loading and submitting do.
CheckReport check(const Program& program, const std::function<void(Trial&)>& tasks,
                  const CheckOptions& options = {});

}  // namespace reside
