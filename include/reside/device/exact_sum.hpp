// A grid sum in parts, for terms that the caller deals out, and for work during its trip.
#pragma once

#include <reside/device/detail/sum/whole_window.hpp>
#include <reside/device/grid.hpp>

namespace reside {

/// Up to four float sums. Each call of `add` reduces 32 terms as a warp, and those results are
/// added exactly and rounded once. So the bits don't depend on which warp or node made which call.
///
/// Callers: every thread of the grid constructs it, and calls `send` and then `receive`, once each.
/// Before that, any whole warp calls `add`, up to 2^31 times in the grid. No other grid collective
/// may come between its construction and `receive`.
/// Ordering: `send` and `receive` are node collectives. Unless the sum is relaxed, what any thread
/// wrote before `send` is visible to every thread of the grid after `receive`.
/// Deadline: records a fault that names the missing nodes, and ends the task.
template <class T, unsigned N>
class ExactSum {
  static_assert(detail::kFloat<T>, "integer sums are exact anyway: use Grid::sum");

 public:
  RESIDE_DEVICE explicit ExactSum(Grid& grid, Site site = Site())
      : ExactSum(Ordering::acquire_release, grid, site) {}

  RESIDE_DEVICE ExactSum(Ordering ordering, Grid& grid, Site site = Site())
      : ordering_(ordering),
        grid_(grid),
        window_(grid.window_for(Array<T, N>{})),
        steps_(grid.steps_),
        site_(site) {}

  RESIDE_DEVICE ~ExactSum() {
    if (!received_) detail::fail(detail::Cause::interrupted_sum, site_);
  }

  ExactSum(const ExactSum&) = delete;
  ExactSum& operator=(const ExactSum&) = delete;

  RESIDE_DEVICE void add(Array<T, N> terms, Site site = Site()) {
    detail::gather_warp(detail::Collective::sum_terms, sizeof(terms), site);
    window_.add_lanes(terms);
  }

  RESIDE_DEVICE void send(Site site = Site()) {
    expect(0, site);
    whole_.deposit();
    flight_ = grid_.send_windows(ordering_, window_, site);
    grid_.arrived_ = true;
  }

  RESIDE_DEVICE Array<T, N> receive(Site site = Site()) { return finish(Grid::Unseen{}, site); }

 private:
  template <class Seen>
  friend RESIDE_DEVICE Array<T, N> receive_unrounded(ExactSum& sum, Seen seen, Site site) {
    return sum.finish(seen, site);
  }
  friend RESIDE_DEVICE detail::WholeWindow& whole_window(ExactSum& sum) { return sum.whole_; }

  template <class Seen>
  RESIDE_DEVICE Array<T, N> finish(Seen seen, Site site) {
    expect(1, site);
    grid_.expect_arrived(true, site);
    grid_.arrived_ = false;
    received_ = true;
    detail::gather_warp(detail::Collective::grid_wait, 0, site);
    return grid_.receive_sums(Array<T, N>{}, window_, flight_, site, seen);
  }

  RESIDE_DEVICE void expect(unsigned steps, Site site) const {
    if (grid_.steps_ != steps_ + steps) detail::fail(detail::Cause::interrupted_sum, site);
  }

  Ordering ordering_;
  Grid& grid_;
  detail::Window<N> window_;
  Grid::Flight<N> flight_{};
  unsigned steps_;  ///< The grid's collectives before this one.
  Site site_;
  bool received_ = false;
  detail::WholeWindow whole_;
};

}  // namespace reside
