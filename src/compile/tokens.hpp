// Source text as tokens, without a compiler.
#pragma once

#include <string_view>
#include <vector>

namespace reside::detail {

/// Words, numbers, quoted texts and single characters. Comments and spaces are left out.
std::vector<std::string_view> tokens_of(std::string_view text);

}  // namespace reside::detail
