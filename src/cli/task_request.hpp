// The text of a --task option.
#pragma once

#include <reside/compile.hpp>
#include <vector>

namespace reside::cli {

struct TaskRequest {
  /// A number, or the numbers of a buffer or a struct.
  using Item = std::variant<Value, std::vector<Value>>;

  std::string label;  ///< As the user wrote it: a task's name, or a C program's op.
  std::string name;
  std::vector<Item> arguments;

  /// For each argument, the lengths of its nested lists, whose numbers `arguments` has in order.
  std::vector<std::vector<std::size_t>> shapes{};
};

/// Reads NAME[:ARG,...], where an ARG is a number, or a list such as [1,2.5,0*100] or [[0*3]*4]. A
/// NAME that is a number is an op, which becomes the first argument of the task "task". Throws
/// Error.
TaskRequest parse_task_request(std::string_view text);

}  // namespace reside::cli
