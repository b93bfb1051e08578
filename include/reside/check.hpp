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
    race,              ///< Two schedules differ.
    unwritten_shared,  ///< A result depends on shared memory that nothing wrote.
    devices,           ///< The GPU differs from the CPU.
    fault,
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
