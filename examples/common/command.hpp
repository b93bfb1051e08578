// What the small examples' commands share.
#pragma once

#include <iostream>
#include <reside/value.hpp>
#include <vector>

#include "refuse.hpp"

namespace examples {

inline unsigned count_from(const std::string& text, const char* name) {
  try {
    return reside::Value::parse(text).as<unsigned>();
  } catch (const reside::Error&) {
    refuse("{} must be a whole number with no sign, not \"{}\"", name, text);
  }
}

/// Gives `run` the `count` words and the device's name, which may follow them. Returns the exit
/// status: 1 for a fault, and 2 for bad usage.
template <class Run>
int run_command(int argc, char** argv, std::size_t count, const char* usage, Run run) noexcept {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    const bool help = words.size() == 1 && (words[0] == "--help" || words[0] == "-h");
    if (help) {
      std::cout << usage << '\n';
      return 0;
    }
    if (words.size() != count && words.size() != count + 1)
      refuse("wrong number of arguments\n{}", usage);
    run(words, words.size() > count ? words.back() : "auto");
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const reside::Fault*>(&error) != nullptr ? 1 : 2;
  }
}

}  // namespace examples
