#include "cli/task_request.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace reside::cli {
namespace {

using detail::refuse;
using detail::trimmed;

constexpr std::size_t kMaxListElements = 1 << 24;

std::vector<Value> parse_list(std::string_view text) {
  std::vector<Value> values;
  if (trimmed(text).empty()) return values;
  for (const std::string_view item : detail::split(text, ',')) {
    const std::size_t star = item.find('*');
    const std::size_t count =
        star == std::string_view::npos ? 1 : Value::parse(item.substr(star + 1)).as<std::size_t>();
    if (count > kMaxListElements - values.size())
      refuse("a list has at most {} elements", kMaxListElements);
    values.insert(values.end(), count, Value::parse(item.substr(0, star)));
  }
  return values;
}

std::vector<TaskRequest::Item> parse_arguments(std::string_view text) {
  std::vector<TaskRequest::Item> arguments;
  while (true) {
    text = trimmed(text);
    const std::size_t close = text.starts_with('[') ? text.find(']') : 0;
    if (close == std::string_view::npos) refuse("a [ has no ]");
    const std::size_t comma = text.find(',', close);
    const std::string_view item = trimmed(text.substr(0, comma));
    if (arguments.size() == detail::kArgumentWords)
      refuse("a task has at most {} arguments", detail::kArgumentWords);
    if (close != 0 && close + 1 == item.size()) {
      arguments.emplace_back(parse_list(item.substr(1, close - 1)));
    } else {
      arguments.emplace_back(Value::parse(item));
    }
    if (comma == std::string_view::npos) return arguments;
    text.remove_prefix(comma + 1);
  }
}

void make_op(TaskRequest& request) {
  if (request.arguments.size() > 1) refuse("an op takes one argument at most");
  request.arguments.resize(1, Value(0));
  request.arguments.insert(request.arguments.begin(),
                           Value(Value::parse(request.label).as<std::uint32_t>()));
  request.name = "task";
}

}  // namespace

TaskRequest parse_task_request(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string name(trimmed(text.substr(0, colon)));
  TaskRequest request{name, name, {}};
  try {
    if (colon != std::string_view::npos && !trimmed(text.substr(colon + 1)).empty())
      request.arguments = parse_arguments(text.substr(colon + 1));
    if (name.find_first_of("0123456789") == 0) make_op(request);
  } catch (const Error& error) {
    refuse("--task {}: {}", text, error.what());
  }
  return request;
}

}  // namespace reside::cli
