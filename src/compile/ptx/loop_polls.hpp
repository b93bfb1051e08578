// Makes the loops of a program's PTX look at the deadline, so that an endless one ends there.
//
// A loop runs in strips of up to a thousand iterations, with a call of
// device/detail/fault/loop_poll.hpp between two. A loop that counts only gets a nearer bound for
// each strip. That adds nothing to an iteration, and the assembler can still unroll it. Any other
// loop gets a counter.
#pragma once

#include <string>
#include <string_view>

namespace reside::detail {

/// For the cache's key. Raise it with any change to the PTX that comes out.
constexpr int kLoopPollsVersion = 2;

std::string add_loop_polls(std::string_view text);

}  // namespace reside::detail
