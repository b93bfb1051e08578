#include "compile/math_names.hpp"

#include <reside/device/detail/c/libc/math_list.h>

#include <algorithm>

#include "compile/cuda_names.hpp"
#include "compile/identifiers.hpp"
#include "support/text.hpp"

namespace reside::detail {
namespace {

using NameSet = std::set<std::string>;

#define RESIDE_FLOAT_NAME(result, name, parameters, arguments) #name "f",
#define RESIDE_BOTH_NAMES(result, name, parameters, arguments) #name, #name "f",

// NOLINTBEGIN(bugprone-suspicious-missing-comma): the macros join a name and its suffix.
struct MathNames {
  NameSet basic{RESIDE_BASIC_MATH(RESIDE_BOTH_NAMES, T)};
  NameSet further{RESIDE_FURTHER_MATH(RESIDE_BOTH_NAMES, T)};
  NameSet refused{RESIDE_REFUSED_MATH(RESIDE_BOTH_NAMES, T)
                      RESIDE_REFUSED_INTRINSICS(RESIDE_FLOAT_NAME, T)};
};
// NOLINTEND(bugprone-suspicious-missing-comma)

const MathNames& math_names() {
  static const MathNames names;
  return names;
}

bool is_defined(const std::string& name) {
  return math_names().basic.contains(name) || math_names().further.contains(name);
}

/// It may drop code after a // in a string, which only costs a second compile.
std::string without_comments(std::string_view text) {
  std::string code;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view opening = text.substr(at, 2);
    if (opening == "//") at = text.find('\n', at);
    if (opening == "/*") at = text.find("*/", at + 2);
    if (at == std::string_view::npos) break;
    code += text[at];
    if (opening == "/*") ++at;
  }
  return code;
}

std::string without_prefix(const std::string& word, std::string_view prefix) {
  return word.starts_with(prefix) ? word.substr(prefix.size()) : word;
}

}  // namespace

const NameSet& all_math_names() {
  static const NameSet all = [] {
    MathNames names;
    names.basic.merge(names.further);
    names.basic.merge(names.refused);
    names.basic.insert({"isnan", "isinf", "isfinite", "isnormal", "signbit", "fpclassify"});
    return names.basic;
  }();
  return all;
}

MathUse::MathUse(const Program::Files& files) {
  for (const auto& [path, text] : files) {
    const std::string code = without_comments(text);
    for_each_identifier(code, [&](const std::string& word) {
      const std::string name = without_prefix(word, "__builtin_");
      if (is_defined(name)) functions_.insert(name);
      random_ = random_ || word == "Random";
      // The compilers' basic builtins are exact, and need no header.
      if (name != word &&
          (math_names().further.contains(name) || math_names().refused.contains(name)))
        builtins_.insert(name);
    });
    fast_ = fast_ || code.find("fast::") != std::string::npos;
  }
}

bool MathUse::widen_for(std::string_view log) {
  bool missed = false;
  for_each_identifier(log, [&](const std::string& word) {
    const std::string name = without_prefix(word, "mesh_rt_");
    missed = missed || (is_defined(name) && !functions_.contains(name)) ||
             (word == "fast" && !needs_further()) || (word == "Random" && !random_);
  });
  if (missed) {
    random_ = true;
    functions_.insert(math_names().basic.begin(), math_names().basic.end());
    functions_.insert(math_names().further.begin(), math_names().further.end());
  }
  return missed;
}

bool MathUse::needs_further() const {
  return fast_ || std::ranges::any_of(functions_, [](const std::string& name) {
           return math_names().further.contains(name);
         });
}

std::string MathUse::inclusion() const {
  return std::string(needs_further() ? "#include <reside/device/math.hpp>\n" : "") +
         (random_ ? "#include <reside/device/random.hpp>\n" : "");
}

std::string MathUse::exports_to_c() const {
  if (functions_.empty()) return "";
  std::string lines = "#include <reside/device/detail/math/c_exports.hpp>\n";
  for (const std::string& name : functions_) lines += fmt::format("RESIDE_EXPORT_TO_C({})\n", name);
  return lines;
}

std::string MathUse::builtin_macros() const {
  std::string lines;
  for (const std::string& name : builtins_)
    lines += fmt::format("#define __builtin_{0} {0}\n", name);
  return lines;
}

std::string refused_math_note(std::string_view log) {
  for (const std::string_view line : split(log, '\n')) {
    // Each compiler's words for a function that it doesn't have.
    const auto says = [&](std::string_view words) { return line.find(words) != line.npos; };
    if (!says("not declared") && !says("undeclared") && !says("implicit declaration") &&
        !says("not defined"))
      continue;
    std::string refused;
    for_each_identifier(line.substr(0, line.find("did you mean")), [&](const std::string& word) {
      if (math_names().refused.contains(word)) refused = word;
    });
    if (refused.empty()) continue;
    return fmt::format(
        "\nPrograms have no function {}, since its bits differ from device to device. Write it "
        "with the functions that docs/reference/math.md lists, or see reside::fast there.{}",
        refused, cuda_names_note(log));
  }
  return cuda_names_note(log);
}

}  // namespace reside::detail
