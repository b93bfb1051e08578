// A section is a list of rows to measure, each with its job and the check of its output.
#pragma once

#include <array>
#include <stdexcept>

#include "probe/driver.hpp"

namespace reside::probing {

constexpr u64 kKiB = 1 << 10;
constexpr u64 kMiB = 1 << 20;
constexpr u64 kGiB = 1 << 30;

class WrongResult : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws a WrongResult that names the first difference.
void expect_output(const Sample& sample, const std::vector<u32>& expected);

/// Sums of the data's words, worked out on the host.
class DataSums {
 public:
  explicit DataSums(const Arena& arena) : seed_(arena.seed) {}

  /// In bytes, which are multiples of 4.
  u32 over(u64 first, u64 count) { return below((first + count) / 4) - below(first / 4); }

 private:
  u32 below(u64 end);

  u32 seed_;
  std::vector<u32> pages_{0};  ///< The sum below each page, as far as anyone has asked.
};

struct Setup {
  /// A size for this device and this much patience.
  template <class T>
  T pick(T emulated, T quick, T full) const {
    return capacity.emulated ? emulated : options.quick ? quick : full;
  }

  const ProbeOptions& options;
  ProbeDevice device;
  Capacity capacity;
  Arena arena;
  std::shared_ptr<DataSums> sums;
};

struct Plan {
  ProbeRow row;
  Job job;

  /// Throws WrongResult. It sees every run, and may add to the row's details.
  std::function<void(const Sample&, ProbeRow&)> check;

  double operations = 1;  ///< What a time is divided by.
  double bytes = 0;       ///< If not 0, the row is a rate: these bytes over a time.
  bool once = false;      ///< One run and no warm-up, as it gives several times itself.
};

using Plans = std::vector<Plan>;

/// A block has a thread for each block's token.
Shape phase_shape(const ProbeDevice& device, const Capacity& capacity);

/// For a device that doesn't tell the size of its cache.
constexpr u64 assumed_cache_bytes(const Capacity& capacity) {
  return capacity.emulated ? 4 * kMiB : 128 * kMiB;
}

Plans bandwidth_section(const Setup& setup);
Plans dispatch_section(const Setup& setup);
Plans phases_section(const Setup& setup);
Plans sync_section(const Setup& setup);
Plans constants_section(const Setup& setup);
Plans tasks_section(const Setup& setup);

inline std::string name_of(Way way) {
  constexpr std::array kNames{
      "stream", "graph", "graph_pdl", "tasks", "resident", "graph_no_barriers", "graph_indirect"};
  return kNames.at(static_cast<u32>(way));
}

}  // namespace reside::probing
