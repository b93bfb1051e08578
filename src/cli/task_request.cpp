#include "cli/task_request.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace reside::cli {
namespace {

using detail::refuse;
using detail::trimmed;

constexpr std::size_t kMaxListElements = 1 << 24;
constexpr std::size_t kMaxListDepth = 8;

using Extents = std::vector<std::size_t>;

/// Removes the text before the first of `ends`.
std::string_view take_before(std::string_view& text, std::string_view ends) {
  const std::string_view taken = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(taken.size());
  return taken;
}

bool take_if_next(std::string_view& text, char letter) {
  text = trimmed(text);
  if (!text.starts_with(letter)) return false;
  text.remove_prefix(1);
  return true;
}

/// Makes `count` in all of the values from `first` on.
void repeat(std::vector<Value>& values, std::size_t first, std::size_t count) {
  const std::size_t each = values.size() - first;
  if (count > (kMaxListElements - first) / each)
    refuse("a list has at most {} elements", kMaxListElements);
  values.resize(first + count * each);
  for (std::size_t at = first + each; at < values.size(); ++at) values[at] = values[at - each];
}

/// Removes a list, whose [ is gone already, and adds its numbers to `values`.
Extents take_list(std::string_view& text, std::vector<Value>& values, std::size_t depth = 1) {
  if (depth > kMaxListDepth) refuse("lists nest at most {} deep", kMaxListDepth);
  if (take_if_next(text, ']')) return {0};
  std::size_t length = 0;
  std::optional<Extents> inner;
  do {
    const std::size_t first = values.size();
    Extents extents;
    if (take_if_next(text, '[')) {
      extents = take_list(text, values, depth + 1);
      if (values.size() == first) refuse("only a whole argument can be an empty list");
    } else {
      values.push_back(Value::parse(take_before(text, "*,]")));
    }
    if (inner && *inner != extents) refuse("the items of a list must all have the same shape");
    inner = std::move(extents);
    const std::size_t count =
        take_if_next(text, '*') ? Value::parse(take_before(text, ",]")).as<std::size_t>() : 1;
    repeat(values, first, count);
    length += count;
  } while (take_if_next(text, ','));
  if (!take_if_next(text, ']')) refuse("a [ has no ]");
  inner->insert(inner->begin(), length);
  return *inner;
}

void parse_arguments(std::string_view text, TaskRequest& request) {
  do {
    if (request.arguments.size() == detail::kArgumentWords)
      refuse("a task has at most {} arguments", detail::kArgumentWords);
    if (take_if_next(text, '[')) {
      std::vector<Value> values;
      request.shapes.push_back(take_list(text, values));
      request.arguments.emplace_back(std::move(values));
    } else {
      request.shapes.emplace_back();
      request.arguments.emplace_back(Value::parse(trimmed(take_before(text, ","))));
    }
  } while (take_if_next(text, ','));
  if (!text.empty()) refuse("a comma must come before {}", text);
}

void make_op(TaskRequest& request) {
  if (request.arguments.size() > 1) refuse("an op takes one argument at most");
  request.arguments.resize(1, Value(0));
  request.arguments.insert(request.arguments.begin(),
                           Value(Value::parse(request.label).as<std::uint32_t>()));
  request.shapes.resize(1);
  request.shapes.emplace(request.shapes.begin());
  request.name = "task";
}

}  // namespace

TaskRequest parse_task_request(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::string name(trimmed(text.substr(0, colon)));
  TaskRequest request{name, name, {}};
  try {
    if (colon != std::string_view::npos && !trimmed(text.substr(colon + 1)).empty())
      parse_arguments(text.substr(colon + 1), request);
    if (name.find_first_of("0123456789") == 0) make_op(request);
  } catch (const Error& error) {
    refuse("--task {}: {}", text, error.what());
  }
  return request;
}

}  // namespace reside::cli
