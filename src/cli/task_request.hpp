// The text of a --task option.
#pragma once

#include <reside/value.hpp>
#include <vector>

namespace reside::cli {

struct TaskRequest {
  /// A number, or the elements of a buffer.
  using Item = std::variant<Value, std::vector<Value>>;

  std::string name;
  std::vector<Item> arguments;
};

/// Reads NAME[:ARG,...], where an ARG is a number, or a list such as [1,2.5,0*100]. Throws Error.
TaskRequest parse_task_request(std::string_view text);

}  // namespace reside::cli
