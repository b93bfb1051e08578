#include "compile/compound_literals.hpp"

#include <algorithm>

#include "compile/void_pointers.hpp"
#include "harness.hpp"

void try_text(const std::string& text) {
  // Errors must still name the user's own lines.
  reside::Program::Files files{{"a.c", reside::detail::rewrite_compound_literals(text)}};
  reside::detail::rewrite_void_pointers(files);
  require(std::ranges::count(files["a.c"], '\n') == std::ranges::count(text, '\n'));
}
