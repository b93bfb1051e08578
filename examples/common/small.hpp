// Two helpers for the host side of the examples.
#pragma once

#include <reside/ticket.hpp>

namespace examples {

template <class Action>
reside::Seconds timed(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::steady_clock::now() - start;
}

constexpr unsigned divide_up(std::size_t amount, std::size_t parts) {
  return static_cast<unsigned>((amount + parts - 1) / parts);
}

}  // namespace examples
