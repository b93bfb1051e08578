// Stencils: the caller gives a cell's new value, and the library does the rest.
// docs/reference/stencils.md is the reference.
#pragma once

#include <reside/device/detail/stencil/parts.hpp>
#include <reside/device/detail/stencil/sweep.hpp>

namespace reside {

/// Takes `steps` steps on the field, and returns how many it took. The field then has the bits of a
/// plain loop over two arrays, on any device and with any nodes.
///
/// `parts` are one edge or one for each axis, then one or more rules, which a step applies in turn,
/// and then perhaps an Until and an Every. A rule takes `at`, and returns the cell's new value.
/// `at(offsets...)` is a cell up to R away on each axis, and `at.index(axis)` and `at.step()` say
/// where and when. A rule may be called more than once for a cell, so it must change nothing.
///
/// Callers: every thread of the grid, with the same arguments. It overwrites the workspace and the
/// spare shared memory. Ordering: it sees what any thread wrote before it, and all see the field
/// after it. Deadline: as for the grid's collectives.
template <int R, class Cell, unsigned D, class... Parts>
RESIDE_DEVICE int stencil(Grid& grid, MdSpan<Cell, D> field, detail::Index steps,
                          const Parts&... parts) {
  using namespace detail;
  using namespace stencils;
  constexpr int kRules = kCount<Part::rule, Parts...>;
  constexpr int kEdges = kCount<Part::edge, Parts...>;
  static_assert(D <= 3, "a stencil's field has 1 to 3 axes");
  static_assert(R >= 1 && R <= 4, "a stencil's radius is from 1 to 4");
  static_assert(!kSame<Cell, const Cell>, "a stencil writes its field, which can't be const");
  static_assert(kEdges == 1 || kEdges == D, "a stencil takes one edge, or one for each axis");
  static_assert(kRules >= 1, "a stencil needs a rule");
  static_assert(kCount<Part::until, Parts...> <= 1, "a stencil takes at most one Until");

  const Site site = steps.site;
  const i64 total = checked_steps(steps) * kRules;
  const Domain<Cell, D> domain = domain_of(field, site, parts...);
  const auto stop_after = [&](i64 done) { return next_stop(done, total, kRules, site, parts...); };
  if (field.empty() || total == 0) {
    grid.sync(site);
    return static_cast<int>(total / kRules);
  }

  Sweep<R, Cell, D> sweep(grid, field, domain, stop_after(0), site);
  const auto choose = [&](int rule, auto use) { with_rule(rule, use, parts...); };
  Convergence convergence;
  i64 done = 0;
  for (bool goes_on = true; goes_on && done != total;) {
    const i64 stop = stop_after(done);
    sweep.advance(Turn<kRules, decltype(choose)>(choose, done), stop - done);
    done = stop;
    ((goes_on &= !convergence.is_reached(parts, sweep, done, kRules)), ...);
    ((goes_on &= visit(parts, sweep, done, kRules)), ...);
  }
  sweep.settle();
  return static_cast<int>(done / kRules);
}

template <int R, class Cell, class... Parts>
RESIDE_DEVICE int stencil(Grid& grid, Span<Cell> field, detail::Index steps,
                          const Parts&... parts) {
  return stencil<R>(grid, MdSpan<Cell, 1>(field.data(), field.size()), steps, parts...);
}

}  // namespace reside
