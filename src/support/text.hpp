// Small helpers for messages and names.
#pragma once

#include <fmt/format.h>

#include <reside/error.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace reside::detail {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// The text for errno.
std::string last_system_error();

/// Empty if the variable is unset.
std::string environment(const char* name);

/// Whether a letter can be part of a name in C.
bool in_identifier(char letter);

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

/// The choice that the fewest edits turn `word` into, ignoring case. There must be a choice.
std::string_view nearest(std::string_view word, const std::vector<std::string_view>& choices);

}  // namespace reside::detail
