#include "compile/tokens.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace reside::detail {
namespace {

/// The length of the word, comment, quoted text or single character with which `text` begins.
std::size_t token_length(std::string_view text) {
  const auto through = [&](std::string_view end) {
    return std::min(text.find(end, 2), text.size() - end.size()) + end.size();
  };
  if (text.starts_with("//")) return through("\n");
  if (text.starts_with("/*")) return through("*/");
  if (text[0] >= '0' && text[0] <= '9') {
    const auto in_number = [](char letter) { return in_identifier(letter) || letter == '\''; };
    return std::ranges::find_if_not(text, in_number) - text.begin();
  }
  if (text[0] != '"' && text[0] != '\'')
    return std::max<std::size_t>(1, std::ranges::find_if_not(text, in_identifier) - text.begin());
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0] && text[at] != '\n')
    at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

}  // namespace

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    const std::string_view token = text.substr(0, token_length(text));
    const bool comment = token.starts_with("//") || token.starts_with("/*");
    if (!comment && !trimmed(token).empty() && token != "\\") tokens.push_back(token);
    text.remove_prefix(token.size());
  }
  return tokens;
}

}  // namespace reside::detail
