// Division that rounds up.
#pragma once

#include <cstddef>

namespace examples {

constexpr unsigned divide_up(std::size_t amount, std::size_t parts) {
  return static_cast<unsigned>((amount + parts - 1) / parts);
}

}  // namespace examples
