// The size of a channel's memory, for the host and for programs.
#pragma once

#include <reside/detail/abi/base.hpp>

namespace reside {

/// The 64-bit words that a channel of T needs: two rounds of a word for every 32 bits. Where words
/// move in pairs, the first may have to be skipped.
template <class T>
RESIDE_ANYWHERE constexpr detail::usize channel_words(detail::usize nodes, detail::usize width) {
  return 2 * nodes * width * (sizeof(T) / 4) + (sizeof(T) % 8 == 0 ? 1 : 0);
}

}  // namespace reside
