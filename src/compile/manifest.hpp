// Reading and checking program.toml.
#pragma once

#include <reside/compile.hpp>

namespace reside::detail {

/// `path` is only for messages. A name or source that isn't given stays empty.
Manifest parse_manifest(std::string_view text, const std::string& path);

bool is_c(const Manifest& manifest);

inline bool repeats(const Manifest& manifest) {
  return manifest.policy == Manifest::Policy::periodic ||
         manifest.policy == Manifest::Policy::continuous;
}

/// Whether a C program's task "batch" is a grid task, whose end is that of a whole batch.
inline bool has_grid_batch(const Manifest& manifest) {
  return manifest.fanout > 1 && manifest.in_flight == Manifest::InFlight::batch;
}

/// A constant's value from text. Text that is no value gives an empty one, which no constant can
/// hold, so it is refused once the program is compiled and its constants can be listed.
Value parse_setting(std::string_view text);

/// Checks the limits that hold on every device, since the caller may have changed any value.
void check_manifest(const Manifest& manifest);

/// Throws Error for a rate that no task can have.
void check_rate(double hz);

}  // namespace reside::detail
