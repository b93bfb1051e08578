// Reads as much of PTX as it takes to follow the paths through its functions.
#pragma once

#include <optional>
#include <reside/device/detail/fault/landmark.hpp>
#include <string_view>
#include <vector>

namespace reside::detail::ptx {

/// A line of the program's own files, or 0. A line of the library stands for the one that it was
/// inlined into. The file is a number of a `.file` directive.
struct Place {
  unsigned file = 0;
  unsigned line = 0;
};

/// Every view here is a part of the module's text, and so also says where it stands.
struct Statement {
  enum class Kind { instruction, label, landmark };

  bool is(std::string_view name) const {
    return kind == Kind::instruction && opcode.substr(0, opcode.find('.')) == name;
  }

  Kind kind = Kind::instruction;
  std::string_view text{};    ///< With its semicolon or colon.
  std::string_view guard{};   ///< "%p1", "!%p1" or nothing.
  std::string_view opcode{};  ///< With its modifiers. Or else a label's name.
  std::vector<std::string_view> operands{};
  Landmark landmark{};
  Place place{};
  std::size_t scope = 0;  ///< The braces that it stands in.
};

struct Function {
  std::string_view name;
  std::string_view heading;  ///< All that comes before its brace.
  std::string_view end;      ///< Its closing brace.
  std::vector<Statement> statements;
  std::vector<std::size_t> outer_scopes;  ///< For each scope. The body is scope 0.
};

struct Module {
  std::vector<Function> functions;      ///< Those that have a body.
  std::vector<std::string_view> files;  ///< By number, without folders.
};

Module parse(std::string_view text);

/// The value of a literal in decimal or hexadecimal.
std::optional<i64> integer(std::string_view operand);

}  // namespace reside::detail::ptx
