#include "compile/void_pointers.hpp"

#include <set>

#include "compile/tokens.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

using TokenList = std::vector<std::string_view>;

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> choices) {
  return std::ranges::count(choices, token) != 0;
}

struct DeclaredNames {
  void add(const TokenList& tokens) {
    int depth = 0;
    for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
      depth += (tokens[at] == "{" ? 1 : 0) - (tokens[at] == "}" ? 1 : 0);
      if (!in_identifier(tokens[at][0])) continue;
      if (tokens[at - 1] == "define") macros.emplace(tokens[at]);
      if (depth == 0 && tokens[at + 1] == "(" && begins_body(tokens, at + 1))
        functions.emplace(tokens[at]);
      std::size_t type = at - 1;
      bool is_pointer = false;
      for (; type > 0 && is_one_of(tokens[type], {"const", "volatile", "restrict", "*"}); --type)
        is_pointer = is_pointer || tokens[type] == "*";
      if (is_pointer && tokens[type] == "void") pointers.emplace(tokens[at]);
    }
  }

  static bool begins_body(const TokenList& tokens, std::size_t open) {
    int depth = 0;
    for (std::size_t at = open; at + 1 < tokens.size() && tokens[at] != ";"; ++at) {
      depth += (tokens[at] == "(" ? 1 : 0) - (tokens[at] == ")" ? 1 : 0);
      if (depth == 0) return tokens[at + 1] == "{";
    }
    return false;
  }

  bool is_function(std::string_view name) const {
    return functions.contains(name) && !macros.contains(name) &&
           !is_one_of(name, {"if", "while", "for", "switch"});
  }

  std::set<std::string, std::less<>> pointers;
  std::set<std::string, std::less<>> functions;
  std::set<std::string, std::less<>> macros;
};

/// The first token of the `a.b->c` that ends at `last`.
std::size_t start_of_members(const TokenList& tokens, std::size_t last) {
  for (;;) {
    const std::size_t step = last > 2 && tokens[last - 1] == ">" && tokens[last - 2] == "-" ? 3
                             : last > 1 && tokens[last - 1] == "."                          ? 2
                                                                                            : 0;
    if (step == 0 || !in_identifier(tokens[last - step][0])) return last;
    last -= step;
  }
}

std::string with_conversions(const std::string& source, const DeclaredNames& names) {
  const TokenList tokens = tokens_of(source);
  std::string out;
  std::size_t copied = 0;
  std::vector<bool> in_call{false};  // For each bracket that is open.
  for (std::size_t at = 2; at + 1 < tokens.size(); ++at) {
    if (is_one_of(tokens[at], {"(", "[", "{"}))
      in_call.push_back(in_call.size() > 1 && tokens[at] == "(" &&
                        names.is_function(tokens[at - 1]));
    if (is_one_of(tokens[at], {")", "]", "}"}) && in_call.size() > 1) in_call.pop_back();
    if (!names.pointers.contains(tokens[at]) || !is_one_of(tokens[at + 1], {";", ",", ")", "}"}))
      continue;
    const std::size_t first = start_of_members(tokens, at);
    if (first < 2) continue;
    const std::string_view before = tokens[first - 1];
    const bool is_assigned = before == "=" && (in_identifier(tokens[first - 2][0]) ||
                                               is_one_of(tokens[first - 2], {"]", ")"}));
    if (!is_assigned && before != "return" && !(in_call.back() && is_one_of(before, {"(", ","})))
      continue;
    const std::size_t from = tokens[first].data() - source.data();
    const std::size_t to = tokens[at].data() + tokens[at].size() - source.data();
    out.append(source, copied, from - copied).append("mesh_rt_convertible(");
    out.append(source, from, to - from).append(")");
    copied = to;
  }
  return out.append(source, copied);
}

}  // namespace

void rewrite_void_pointers(Program::Files& files) {
  DeclaredNames names;
  for (const auto& [path, text] : files) names.add(tokens_of(text));
  for (auto& [path, text] : files) text = with_conversions(text, names);
}

}  // namespace reside::detail
