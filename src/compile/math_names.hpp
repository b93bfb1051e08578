// Which functions of <cmath> a program names, and whether it names Random, which calls some. It
// then doesn't pay to compile the others.
#pragma once

#include <reside/compile.hpp>
#include <set>

namespace reside::detail {

/// Every name that Reside defines in place of the device's own, or refuses.
const std::set<std::string>& all_math_names();

/// A function that this misses is a compile error on every target, and never the device's own.
class MathUse {
 public:
  explicit MathUse(const Program::Files& files);

  /// Takes in every function if a failed compile's log names one that was left out. Says whether.
  bool widen_for(std::string_view log);

  // Lines for a unit, each perhaps empty.
  std::string inclusion() const;
  std::string exports_to_c() const;    ///< Makes the C++ unit emit what a C unit calls.
  std::string builtin_macros() const;  ///< Turns __builtin_expf into expf.

 private:
  bool needs_further() const;

  std::set<std::string> functions_;
  std::set<std::string> builtins_;
  bool fast_ = false;
  bool random_ = false;
};

/// Lines to add to a log that complains of a refused function or of CUDA's names, or nothing.
std::string refused_math_note(std::string_view log);

}  // namespace reside::detail
