// `reside probe`, with `advise` and `compare`.
#pragma once

#include "cli/commands.hpp"

namespace reside::cli {

/// Numbers are as they were typed, and absent where an option wasn't given.
struct ProbeFlags {
  using Text = std::optional<std::string>;

  std::vector<std::string> words;
  Text device;
  bool quick = false;
  Text memory;
  Text phases;
  Text phase_bytes;
  Text loads_stores;
  Text report;
  Text out;
  Text csv;
  Text html;
};

struct AdviceFlags {
  std::string steps;
  std::string bytes_per_step;
  std::string state_bytes = "0";
  std::string exchange = "all";
  bool host_in_loop = false;
};

/// For `reside devices`. It adds to the notes why any are missing.
void list_probe_only_devices(Output& output, std::vector<std::string>& notes);

void probe_device(const ProbeFlags& flags, Output& output);
void give_advice(const ProbeFlags& flags, const AdviceFlags& asked, Output& output);
void compare_reports(const std::string& before, const std::string& after, Output& output);

}  // namespace reside::cli
