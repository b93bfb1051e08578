// All that a caller can see after a task, and the first place where two of those differ.
#pragma once

#include <reside/check.hpp>

namespace reside::detail {

struct Snapshot {
  struct Argument {
    std::size_t position;
    Type element;
    std::vector<std::size_t> shape;
    std::string bytes;  ///< Its elements, in C order.
  };

  /// Shares the view with `previous` where that is unchanged.
  Snapshot(const Mesh& mesh, const Interface::Task* task, const Value& result,
           std::span<const reside::Argument> arguments, const Snapshot* previous);

  std::string task;  ///< Empty for the init task.
  Type result_type;
  u64 result = 0;
  std::array<u64, kCounters> counters;
  std::shared_ptr<const std::string> view;
  std::vector<Argument> buffers;
  std::size_t new_bytes = 0;  ///< What keeping it costs.
};

/// Whether both are of the same task, with buffers of the same shapes.
bool same_call(const Snapshot& a, const Snapshot& b);

std::optional<Finding::Difference> first_difference(const Snapshot& expected,
                                                    const Snapshot& actual,
                                                    const Manifest& manifest);

/// Such as "0x3f800000 = 1.0".
std::string bits_and_number(Type type, u64 bits);

}  // namespace reside::detail
