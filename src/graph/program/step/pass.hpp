// One pass of a network as each thread sees it, and the forms that its numbers travel in.
#pragma once

#include <reside/device/wide_board.hpp>
#include <reside/program.hpp>

#include "protocol.hpp"

namespace reside::graph::step {

/// In a word, a float is its bits, and an integer has 32 bits and a sign.
template <class T>
T from_word(unsigned word) {
  if constexpr (T(0.5) == 0.5) {
    return bit_cast<float>(word);
  } else {
    return static_cast<T>(static_cast<int>(word));
  }
}

RESIDE_DEVICE unsigned to_word(float value) { return bit_cast<unsigned>(value); }

template <class Integer>
RESIDE_DEVICE unsigned to_word(Integer value) {
  const bool an_integer_fits_in_32_bits = value == static_cast<int>(value);
  RESIDE_ASSERT(an_integer_fits_in_32_bits);
  return static_cast<unsigned>(value);
}

struct Pass {
  RESIDE_DEVICE Node& node() const { return grid.node(); }

  template <class T>
  RESIDE_DEVICE void send(unsigned word, T value) const {
    board.send(word, to_word(value));
  }

  template <class T>
  RESIDE_DEVICE void keep(unsigned word, T value) const {
    memory[next_state + word] = to_word(value);
  }

  /// `word` is the element's in the mailbox.
  template <class T>
  RESIDE_DEVICE void reply(unsigned port, unsigned size, unsigned word, unsigned element,
                           T value) const {
    if constexpr (T(0.5) == 0.5)
      value = isnan(value) ? NAN : value;  // Devices make different NaNs.
    const unsigned bits = to_word(value);
    if (addresses == nullptr) {
      grid.view().set(8 * word, uint64_t{board.round()} << 32 | bits);
    } else {
      bit_cast<T*>(addresses[port])[size_t{number} * size + element] = value;
    }
  }

  Grid& grid;
  WideBoard board;
  unsigned* memory;           ///< The copies of the state, and then the constants.
  float* work;                ///< Shared memory. A phase that uses it ends with a node barrier.
  const unsigned* image;      ///< This node's phases and weights.
  const unsigned* kept;       ///< The start of the image, on the chip.
  const uint64_t* addresses;  ///< Of the ports' buffers, or null for the mailbox.
  unsigned number = 0;
  unsigned state = 0;
  unsigned next_state = 0;
};

}  // namespace reside::graph::step
