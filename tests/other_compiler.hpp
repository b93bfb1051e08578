// Compiling the CPU's programs with another command.
#pragma once

#include "support.hpp"
#include "support/text.hpp"

/// Sets CXX for as long as it lives.
class OtherCompiler {
 public:
  explicit OtherCompiler(const std::string& command)
      : program_(command.substr(0, command.find(' '))), usual_(reside::detail::environment("CXX")) {
    setenv("CXX", command.c_str(), 1);
  }
  ~OtherCompiler() { setenv("CXX", usual_.c_str(), 1); }

  OtherCompiler(const OtherCompiler&) = delete;
  OtherCompiler& operator=(const OtherCompiler&) = delete;

  bool exists() const { return reside::detail::find_executable(program_).has_value(); }

 private:
  std::string program_;
  std::string usual_;
};
