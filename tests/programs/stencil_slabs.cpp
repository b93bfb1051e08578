#include "stencil_cases.hpp"

RESIDE_TASK(run)(reside::Grid& grid, reside::Ranks ranks,
                 reside::MdSpan<Case::Cell, Case::kAxes> field, reside::Span<const unsigned> marks,
                 int steps) {
  return run_case<Case>(grid, field, marks, steps, ranks);
}
