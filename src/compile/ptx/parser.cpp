#include "compile/ptx/parser.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>

#include "compile/program_file.hpp"
#include "support/text.hpp"

namespace reside::detail::ptx {
namespace {

bool in_name(char letter) { return in_identifier(letter) || letter == '$' || letter == '%'; }

std::string_view leading_name(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, in_name) - text.begin());
}

/// The end of the comment that begins at `at`, or else `at`.
std::size_t past_comment(std::string_view text, std::size_t at) {
  const std::string_view two = text.substr(at, 2);
  if (two != "//" && two != "/*") return at;
  const std::string_view end = two == "//" ? "\n" : "*/";
  return std::min(text.find(end, at + 2), text.size() - end.size()) + end.size();
}

/// The words between blanks, punctuation and comments.
std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = std::min(text.find_first_of(" \t\r\n,;|(){}[]/", at), text.size());
    if (end != at) words.push_back(text.substr(at, end - at));
    at = std::max(end + 1, past_comment(text, end));
  }
  return words;
}

unsigned number(std::string_view word) { return integer(word).value_or(0); }

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {
    for (std::size_t at = 0; (at = text.find("\t.file", at)) != std::string_view::npos; ++at)
      read_file_name(text.substr(at, text.find('\n', at) - at));
  }

  Module parse() && {
    while (skip_blanks()) {
      if (rest_.starts_with("//") || starts_with_line_directive()) {
        take_line();
        continue;
      }
      const std::string_view heading = take(rest_.find_first_of(";{="));
      if (rest_.starts_with('=')) take(rest_.find(';'));
      if (take(1) != "{") continue;
      if (heading.starts_with(".section")) {
        take(rest_.find('}') + 1);
      } else {
        read_function(heading);
      }
    }
    return std::move(module_);
  }

 private:
  using Location = std::array<unsigned, 3>;  // File, line and column.

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view take_line() { return take(rest_.find('\n')); }

  /// Returns whether anything is left.
  bool skip_blanks() {
    take(rest_.find_first_not_of(" \t\r\n"));
    if (!rest_.starts_with("/*")) return !rest_.empty();
    take(rest_.find("*/"));
    take(2);
    return skip_blanks();
  }

  /// Those have no semicolon.
  bool starts_with_line_directive() const {
    return std::ranges::any_of(std::array{".version", ".target", ".address_size", ".file"},
                               [&](const char* name) { return rest_.starts_with(name); });
  }

  void read_file_name(std::string_view line) {
    const std::vector<std::string_view> pieces = split(line, '"');
    if (pieces.size() < 3) return;
    const std::string_view path = pieces[1];
    const unsigned file = number(words_of(pieces[0]).back());
    module_.files.resize(std::max<std::size_t>(module_.files.size(), file + 1));
    module_.files[file] = path.substr(path.rfind('/') + 1);
    if (is_program_file(path)) own_files_.insert(file);
  }

  /// `.loc F L C`, and for inlined code `, function_name N, inlined_at F L C`.
  void read_location(std::string_view line) {
    const std::vector<std::string_view> words = words_of(line);
    if (words.size() < 4) return;
    const auto location = [&](std::size_t at) {
      return Location{number(words[at]), number(words[at + 1]), number(words[at + 2])};
    };
    const Location here = location(1);
    const bool inlined = words.size() > 4 && words[words.size() - 4] == "inlined_at";
    place_ = own_files_.contains(here[0]) && here[1] != 0 ? Place{here[0], here[1]}
             : inlined                                    ? places_[location(words.size() - 3)]
                                                          : Place{};
    places_[here] = place_;
  }

  void read_function(std::string_view heading) {
    Function& function = module_.functions.emplace_back();
    function.heading = heading;
    // A function's result comes before its name, in brackets.
    std::string_view name = heading;
    for (const std::string_view keyword : {".func", ".entry"}) {
      if (const std::size_t at = heading.find(keyword); at != std::string_view::npos)
        name = trimmed(heading.substr(at + keyword.size()));
    }
    if (name.starts_with('(')) name = trimmed(name.substr(name.find(')') + 1));
    function.name = leading_name(name);
    function.outer_scopes = {0};
    place_ = {};
    for (std::size_t scope = 0; skip_blanks();) {
      if (rest_.starts_with('{')) {
        take(1);
        function.outer_scopes.push_back(scope);
        scope = function.outer_scopes.size() - 1;
      } else if (rest_.starts_with('}')) {
        function.end = take(1);
        if (scope == 0) return;
        scope = function.outer_scopes[scope];
      } else if (std::optional<Statement> statement = read_statement()) {
        statement->place = place_;
        statement->scope = scope;
        function.statements.push_back(std::move(*statement));
      }
    }
  }

  std::optional<Statement> read_statement() {
    constexpr std::string_view kLandmark = "// landmark ";
    if (rest_.starts_with("//")) {
      const std::string_view line = take_line();
      if (!line.starts_with(kLandmark)) return std::nullopt;
      return Statement{.kind = Statement::Kind::landmark,
                       .text = line,
                       .landmark = static_cast<Landmark>(number(line.substr(kLandmark.size())))};
    }
    if (rest_.starts_with(".loc") && !rest_.starts_with(".local")) {
      read_location(take_line());
      return std::nullopt;
    }
    const std::string_view name = leading_name(rest_);
    const std::size_t next = rest_.find_first_not_of(" \t", name.size());
    if (!name.empty() && next != std::string_view::npos && rest_[next] == ':')
      return Statement{.kind = Statement::Kind::label, .text = take(next + 1), .opcode = name};

    std::size_t end = 0;
    while (end < rest_.size() && rest_[end] != ';')
      end = std::max(end + 1, past_comment(rest_, end));
    Statement statement{.text = take(end + 1)};
    std::vector<std::string_view> words = words_of(statement.text);
    auto word = words.begin();
    if (word != words.end() && word->starts_with('@')) {
      const char* const from = word->data() + 1;
      while (!in_name(word->back()) && word + 1 != words.end()) ++word;  // As in "@ ! p".
      statement.guard = trimmed(std::string_view(from, word->data() + word->size()));
      ++word;
    }
    if (word == words.end()) return std::nullopt;
    statement.opcode = *word;
    statement.operands.assign(word + 1, words.end());
    return statement;
  }

  std::string_view rest_;
  Module module_;
  std::set<unsigned> own_files_;
  std::map<Location, Place> places_;  ///< What each location stood for when it last came.
  Place place_;
};

}  // namespace

Module parse(std::string_view text) { return Parser(text).parse(); }

std::optional<i64> integer(std::string_view operand) {
  const bool negative = operand.starts_with('-');
  operand.remove_prefix(negative ? 1 : 0);
  const bool hexadecimal = operand.starts_with("0x");
  operand.remove_prefix(hexadecimal ? 2 : 0);
  // Another leading zero begins an octal number, or the bits of a float.
  if (!hexadecimal && operand.size() > 1 && operand[0] == '0') return std::nullopt;
  u64 value = 0;
  const char* const end = operand.data() + operand.size();
  const auto read = std::from_chars(operand.data(), operand.data() + operand.size(), value,
                                    hexadecimal ? 16 : 10);
  if (read.ec != std::errc() || read.ptr != end) return std::nullopt;
  return static_cast<i64>(negative ? 0 - value : value);
}

}  // namespace reside::detail::ptx
