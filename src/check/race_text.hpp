// Puts a race into words: the place, both accesses, and what is missing between them.
#pragma once

#include <reside/check.hpp>

#include "check/examiner.hpp"

namespace reside::detail {

/// A task's buffer.
struct NamedArray {
  std::string name;                  ///< Such as `x (argument 1)`.
  std::span<const std::byte> bytes;  ///< Its footprint.
  bool writable;
  std::vector<Axis> axes;
  std::size_t element_bytes;
};

std::vector<NamedArray> arrays_of(const Interface::Task& task, std::span<const Argument> arguments);

/// A task among those that may run side by side.
struct CheckedTask {
  std::string name;
  u64 ticket;
  std::vector<NamedArray> arrays;
  bool concurrent = false;
  bool awaited = false;  ///< The caller has waited for it, so all later tasks come after it.
};

/// Fills in `race` and the start of `message`. The race is in the last of `tasks`.
void describe_race(const Examiner& examiner, std::span<const CheckedTask> tasks,
                   const Manifest& manifest, Finding& finding);

}  // namespace reside::detail
