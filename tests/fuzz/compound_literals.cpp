#include "compile/compound_literals.hpp"

#include <algorithm>

#include "harness.hpp"

void try_text(const std::string& text) {
  // Errors must still name the user's own lines.
  require(std::ranges::count(reside::detail::rewrite_compound_literals(text), '\n') ==
          std::ranges::count(text, '\n'));
}
