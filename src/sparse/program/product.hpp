// One node's part in a matrix-vector product, and in the four sums that travel with it.
#pragma once

#include "share.hpp"

// These fix the order of additions, so they depend on the matrix alone, as `depth` does.
RESIDE_CONSTANT(unsigned, group, 1);  // Slices whose terms a lane adds up before its warp does.
RESIDE_CONSTANT(unsigned, slots, 0);  // Room for every slice's sums if they are few, in eights.

// These only make it fast.
RESIDE_CONSTANT(unsigned, widest, 32);
RESIDE_CONSTANT(bool, long_rows, true);
RESIDE_CONSTANT(bool, streams, true);   // Whether a warp may have more groups than one.
RESIDE_CONSTANT(unsigned, listens, 2);  // Ghosts that a thread awaits at once; 0 on a single node.

namespace reside::sparse {

using Sums = Array<double, kSums>;
using Terms = Array<Lanes<double>, kSums>;

using Halo = Channel<double>;

class Product {
 public:
  /// It needs no halo unless it listens.
  Product(Grid& grid, Halo* halo, const Share& share) : grid_(grid), halo_(halo), share_(share) {
    assert(streams || groups() <= node().warps());
    if (!streams && warp().index() < groups())
      whole_warp(warp(), [&](WholeWarp lanes) { hold(lanes, warp().index()); });
    if (listens != 0 && listener() < awaited()) inlets_ = inlets(listener());
  }

  /// s = Av, for the ghosts too. Returns the grid's sums of `terms(lanes, row, s[row])`. Behind its
  /// last ghost, s has room for `slots` Sums, which start as zeros. Bits of a term below 2^-100
  /// times `scale` may be lost.
  template <class TermsOf>
  Sums operator()(const double* v, double* s, double scale, TermsOf terms) {
    node().sync();
    if constexpr (slots == 0) {
      ExactSum<double, kSums> sums(relaxed, grid_);
      multiply_into(sums, v, s, scale, terms);
      sums.send();
      receive_ghosts(s);
      const Sums totals = sums.receive();
      if (listens != 0) halo_->next();
      return totals;
    } else {
      // A few slices' sums travel like ghosts, and every warp adds them in the same order.
      double* const partial = s + share_.length;
      each_group([&](WholeWarp lanes, unsigned index) {
        const Lanes<double> sums = lanes.sum_spread(multiply_held(lanes, v, s, terms));
        const Lanes<bool> firsts = lanes.lane() % 8 == 0;
        if (listens == 0) lanes.store(partial, kSums * index + lanes.lane() / 8, sums, firsts);
        if (listens != 0) send(lanes, firsts, sum_outlets_, sums);
      });
      receive_ghosts(s);
      if (listens != 0) halo_->next();
      return add_slots(partial);
    }
  }

 protected:
  template <class TermsOf>
  void multiply_into(ExactSum<double, kSums>& sums, const double* v, double* s, double scale,
                     TermsOf terms) {
    each_group([&](WholeWarp lanes, unsigned /*index*/) {
      // Terms that are only rounding noise would send the exact sum down its slow path.
      Terms own = multiply_held(lanes, v, s, terms);
      RESIDE_UNROLL
      for (Lanes<double>& term : own.items) term = (term + 0x1p-48 * scale) - 0x1p-48 * scale;
      lanes.add_to(sums, own);
    });
  }

  Sums add_slots(const double* partial) const {
    const unsigned item = warp().lane() / 8;
    node().sync();
    const double* const own = partial + (warp().lane() % 8 * kSums + item);
    double sum = own[0];
    RESIDE_UNROLL
    for (unsigned slot = 8; slot < slots; slot += 8) sum += own[size_t{kSums} * slot];
    return warp().template sum_each_group<kSums>(sum);
  }

  static constexpr unsigned kListens = listens > 0 ? listens : 1;
  using Inlets = Array<Halo::Inlet, kListens>;

  struct Outlets {
    Lanes<unsigned> elements;
    Lanes<Halo::Outlet> checked;
  };

  Node& node() const { return grid_.node(); }
  Warp warp() const { return node().warp(); }
  unsigned groups() const { return static_cast<unsigned>(share_.slices.size()) / group; }
  unsigned ghosts() const { return static_cast<unsigned>(share_.ghosts.size()); }

  template <class Visit>
  void each_group(Visit visit) {
    whole_warp(warp(), [&](WholeWarp lanes) {
      if constexpr (streams) {
        for (unsigned index = warp().index(); index < groups(); index += node().warps()) {
          hold(lanes, index);
          // The compiler would otherwise save registers by loading the group in several trips.
          if (group > 1) lanes.sync();
          visit(lanes, index);
        }
      } else if (warp().index() < groups()) {
        visit(lanes, warp().index());
      }
    });
  }

  void hold(WholeWarp lanes, unsigned index) {
    RESIDE_UNROLL
    for (unsigned k = 0; k < group; ++k) {
      Held& held = held_[k];
      held.slice = share_.slices.data()[index * group + k];
      held.heads = lanes.mask(held.slice.heads);
      if (kEarly) held.entries = share_.entries(lanes, held.slice.first_line);
      held.rows = held.slice.first_row + select(held.heads, lanes.lane() >> held.slice.shift, 0);
      held.wanted = lanes.mask(held.slice.wanted);
    }
    RESIDE_UNROLL
    for (Held& held : held_)
      if (listens != 0) held.outlets = outlets(lanes, kSums * slots + held.rows);
    if (slots != 0 && listens != 0) sum_outlets_ = outlets(lanes, kSums * index + lanes.lane() / 8);
  }

  Outlets outlets(WholeWarp lanes, const Lanes<unsigned>& elements) const {
    if (!kEarly) return {elements, {}};
    return {elements,
            lanes.map([&](unsigned element) { return halo_->outlet(element); }, elements)};
  }

  void send(WholeWarp lanes, Lanes<bool> senders, const Outlets& to, const Lanes<double>& values) {
    const auto send_one = [&](unsigned element, Halo::Outlet checked, double value) {
      halo_->send(kEarly ? checked : halo_->outlet(element), value);
    };
    lanes.each(senders, send_one, to.elements, to.checked, values);
  }

  /// All loads come before the first store, so that they overlap.
  template <class TermsOf>
  Terms multiply_held(WholeWarp lanes, const double* v, double* s, TermsOf terms) {
    Lanes<double> products[group];
    Terms total;
    RESIDE_UNROLL
    for (unsigned k = 0; k < group; ++k) {
      const Held& held = held_[k];
      Lanes<double> sum =
          kEarly ? held.entries.times(lanes, v) : share_.times(lanes, held.slice.first_line, v);
      RESIDE_NO_UNROLL
      for (unsigned pass = 1; long_rows && pass < held.slice.passes; ++pass)
        sum += share_.times(lanes, held.slice.first_line + pass * depth, v);
      if (widest > 1) sum = lanes.sum_groups<widest>(sum, 1U << held.slice.shift);
      products[k] = sum;
      const Terms own = terms(lanes, held.rows, sum);
      RESIDE_UNROLL
      for (unsigned i = 0; i < kSums; ++i) {
        const Lanes<double> term = select(held.heads, own[i], 0);
        total[i] = k == 0 ? term : total[i] + term;
      }
    }
    RESIDE_UNROLL
    for (unsigned k = 0; k < group; ++k) {
      if (listens != 0) send(lanes, held_[k].wanted, held_[k].outlets, products[k]);
      lanes.store(s, held_[k].rows, products[k], held_[k].heads);
    }
    return total;
  }

  /// The first warp waits for an exact sum, so it is spared if there are others.
  unsigned spared() const { return slots == 0 && node().warps() > 1 ? 32 : 0; }
  unsigned listener() const { return node().thread() - spared(); }
  unsigned listeners() const { return node().threads() - spared(); }
  /// Whole warps wait, which keeps them together.
  unsigned awaited() const { return (ghosts() + 31) / 32 * 32; }
  unsigned batched(unsigned first, unsigned k) const { return first + k * listeners(); }

  Inlets inlets(unsigned first) const {
    Inlets batch;
    RESIDE_UNROLL
    for (unsigned k = 0; k < kListens; ++k) {
      const Ghost ghost = share_.ghosts.data()[min(batched(first, k), ghosts() - 1)];
      batch[k] = halo_->inlet(ghost.node, ghost.element);
    }
    return batch;
  }

  void receive_ghosts(double* s) {
    if (listens == 0) return;
    Inlets batch = inlets_;
    for (unsigned first = listener(); first < awaited();) {
      const auto values = halo_->receive_paced(batch);
      RESIDE_UNROLL
      for (unsigned k = 0; k < kListens; ++k)
        if (batched(first, k) < ghosts()) s[share_.rows + batched(first, k)] = values[k];
      first += kListens * listeners();
      if (first < awaited()) batch = inlets(first);
    }
  }

  Grid& grid_;
  Halo* halo_;
  Share share_;
  /// A group of slices. Unless it streams, it stays in registers.
  struct Held {
    Entries entries;
    Slice slice;
    Lanes<unsigned> rows;
    Lanes<bool> heads;
    Lanes<bool> wanted;
    Outlets outlets;
  } held_[group] = {};
  Outlets sum_outlets_{};
  Inlets inlets_{};
};

}  // namespace reside::sparse
