#include "compile/compound_literals.hpp"

#include <algorithm>
#include <vector>

#include "compile/tokens.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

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
