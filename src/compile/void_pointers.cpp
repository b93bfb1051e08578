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
      // After a comma, it may share an earlier name's `void`.
      if (is_pointer && is_one_of(tokens[type], {"void", ","})) pointers.emplace(tokens[at]);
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

/// The first token of the `a[i].b->c` that ends at `last`.
std::size_t start_of_members(const TokenList& tokens, std::size_t last) {
  for (;;) {
    const std::size_t step = last > 2 && tokens[last - 1] == ">" && tokens[last - 2] == "-" ? 3
                             : last > 1 && tokens[last - 1] == "."                          ? 2
                                                                                            : 0;
    std::size_t name = last - step;
    for (int depth = 0; name > 0 && (depth != 0 || tokens[name] == "]"); --name) {
      if (tokens[name] == ";") return last;
      depth += (tokens[name] == "]" ? 1 : 0) - (tokens[name] == "[" ? 1 : 0);
    }
    if (step == 0 || !in_identifier(tokens[name][0])) return last;
    last = name;
  }
}

/// The latest #define. Its parameters may stand for anything, such as NULL.
struct MacroBody {
  MacroBody() = default;
  MacroBody(const std::string& source, const TokenList& tokens, std::size_t name) {
    end = tokens[name].data() - source.data();
    for (bool goes_on = true; goes_on && end < source.size();) {
      const std::size_t line = end;
      end = std::min(source.find('\n', line + 1), source.size());
      goes_on = trimmed(std::string_view(source).substr(line, end - line)).ends_with('\\');
    }
    for (std::size_t at = name + 1;
         at < tokens.size() && tokens[name + 1] == "(" && tokens[at] != ")"; ++at)
      parameters.insert(tokens[at]);
  }

  std::size_t end = 0;
  std::set<std::string_view> parameters;
};

std::string with_conversions(const std::string& source, const DeclaredNames& names) {
  const TokenList tokens = tokens_of(source);
  std::string out;
  std::size_t copied = 0;
  std::vector<bool> in_call{false};  // For each bracket that is open.
  MacroBody macro;
  for (std::size_t at = 2; at + 1 < tokens.size(); ++at) {
    if (tokens[at - 1] == "define") macro = {source, tokens, at};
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
    const bool is_parameter = from < macro.end && macro.parameters.contains(tokens[at]);
    if (from < copied || is_parameter || names.macros.contains(tokens[at])) continue;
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
