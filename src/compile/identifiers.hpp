// Going through the names in a source or in a compiler's log.
#pragma once

#include <algorithm>

#include "support/text.hpp"

namespace reside::detail {

template <class Visit>
void for_each_identifier(std::string_view text, const Visit& visit) {
  for (auto at = text.begin(); at != text.end();) {
    const auto end = std::find_if_not(at, text.end(), in_identifier);
    if (end != at) visit(std::string(at, end));
    at = std::find_if(end, text.end(), in_identifier);
  }
}

}  // namespace reside::detail
