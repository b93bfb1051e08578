// Timing on the host.
#pragma once

#include <reside/ticket.hpp>

namespace examples {

template <class Action>
reside::Seconds timed(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::steady_clock::now() - start;
}

}  // namespace examples
