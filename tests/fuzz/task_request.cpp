#include "cli/task_request.hpp"

#include "harness.hpp"

namespace {

void require_round_trip(const reside::Value& value) {
  const std::string text = to_string(value);
  require(to_string(reside::Value::parse(text)) == text);
}

}  // namespace

void try_text(const std::string& text) {
  std::size_t elements = 0;
  for (const auto& item : reside::cli::parse_task_request(text).arguments) {
    const auto* list = std::get_if<std::vector<reside::Value>>(&item);
    if (list == nullptr) {
      require_round_trip(std::get<reside::Value>(item));
    } else if (!list->empty()) {
      require_round_trip(list->back());
      elements += list->size();
    }
  }
  require(elements <= 1 << 24);
}
