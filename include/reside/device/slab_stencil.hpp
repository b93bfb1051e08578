// A stencil on a field of which each rank has a slab. docs/reference/ranks.md is the reference.
#pragma once

#include <reside/device/detail/stencil/slab_sweep.hpp>
#include <reside/device/stencil.hpp>

namespace reside {

/// As the stencil of one grid, and with its bits. The field is the ranks' slabs, one after another
/// on axis 0, of which any may be empty. `at.index(0)` counts from the whole field's start, and a
/// rule runs only for the rank's own cells. An Every's action must return the same on all ranks.
///
/// Callers: every thread of every rank, with the same steps and parts.
template <int R, class Cell, unsigned D, class... Parts>
RESIDE_DEVICE int stencil(Grid& grid, Ranks ranks, MdSpan<Cell, D> slab, detail::Index steps,
                          const Parts&... parts) {
  using namespace detail;
  using namespace stencils;
  constexpr int kRules = checked_rules<R, Cell, D, Parts...>();
  const Site site = steps.site;
  const i64 total = checked_steps(steps) * kRules;
  const Slabs<R, Cell, D> slabs(grid, ranks, domain_of(slab, site, parts...), site);
  if (slabs.is_empty() || total == 0) return static_cast<int>(total / kRules);
  SlabSweep<R, Cell, D> sweep(grid, ranks, slab, slabs, site);
  return take_steps(sweep, total, site, parts...);
}

template <int R, class Cell, class... Parts>
RESIDE_DEVICE int stencil(Grid& grid, Ranks ranks, Span<Cell> slab, detail::Index steps,
                          const Parts&... parts) {
  return stencil<R>(grid, ranks, MdSpan<Cell, 1>(slab.data(), slab.size()), steps, parts...);
}

}  // namespace reside
