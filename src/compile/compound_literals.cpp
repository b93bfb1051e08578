#include "compile/compound_literals.hpp"

#include <algorithm>
#include <vector>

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
  if (text[0] != '"' && text[0] != '\'')
    return std::max<std::size_t>(1, std::ranges::find_if_not(text, in_identifier) - text.begin());
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0] && text[at] != '\n')
    at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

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

/// Whether the parenthesis at `open` begins an operand, and not a condition or a parameter list.
bool begins_operand(const std::vector<std::string_view>& tokens, std::size_t open) {
  const std::string_view before = tokens[open - 1];
  if (before != ")" && !in_identifier(before[0])) return true;
  if (before == "return") return true;
  // It may also begin a macro's body, after the macro's name or its parameters.
  std::size_t name = open - 1;
  if (before == ")") {
    while (name > 0 && tokens[name] != "(") --name;
    name -= std::min<std::size_t>(name, 1);
  } else if (before.end() == tokens[open].begin()) {
    return false;
  }
  return name >= 2 && tokens[name - 1] == "define" && tokens[name - 2] == "#";
}

}  // namespace

std::string rewrite_compound_literals(const std::string& source) {
  const std::vector<std::string_view> tokens = tokens_of(source);
  std::string out;
  std::size_t copied = 0;
  const auto replace = [&](std::string_view token, std::string_view with) {
    const std::size_t at = token.data() - source.data();
    out.append(source, copied, at - copied).append(with);
    copied = at + token.size();
  };
  for (std::size_t open = 1; open < tokens.size(); ++open) {
    if (tokens[open] != "(") continue;
    std::size_t close = open + 1;
    while (close < tokens.size() && in_identifier(tokens[close][0])) ++close;
    if (close > open + 1 && close + 1 < tokens.size() && tokens[close] == ")" &&
        tokens[close + 1] == "{" && begins_operand(tokens, open)) {
      replace(tokens[open], " mesh_rt_literal<");
      replace(tokens[close], ">");
    }
  }
  return out.append(source, copied);
}

}  // namespace reside::detail
