// One node's part in a matrix-vector product, and in the four sums that travel with it.
#pragma once

#include <reside/program.hpp>

#include "protocol.hpp"

// These fix the order of additions, so they depend on the matrix alone.
RESIDE_CONSTANT(unsigned, depth, 5);
RESIDE_CONSTANT(unsigned, group, 1);  // Slices whose terms a lane adds up before its warp does.
RESIDE_CONSTANT(unsigned, slots, 0);  // Room for every slice's sums if they are few, in eights.

// These only make it fast.
RESIDE_CONSTANT(unsigned, widest, 32);
RESIDE_CONSTANT(bool, long_rows, true);
RESIDE_CONSTANT(bool, streams, true);   // Whether a warp may have more groups than one.
RESIDE_CONSTANT(bool, huge, false);     // Whether the matrix would only push the vectors out of L2.
RESIDE_CONSTANT(unsigned, listens, 2);  // Ghosts that a thread awaits at once; 0 on a single node.

namespace reside::sparse {

using Sums = Array<double, kSums>;

/// A lane's entries for one pass.
struct Entries {
  double times(const double* vector) const {
    double sums[2] = {values[0] * vector[columns[0]], values[1] * vector[columns[1]]};
    RESIDE_UNROLL
    for (unsigned k = 2; k < depth; ++k)
      sums[k % 2] = fma(values[k], vector[columns[k]], sums[k % 2]);
    return sums[0] + sums[1];
  }

  unsigned columns[depth];
  double values[depth];
};

/// A node's rows. The host has checked the indices, so the inner loops don't.
struct Share {
  Entries entries(unsigned line, unsigned lane) const {
    const size_t first = size_t{line} * 32 + lane;
    Entries own;
    RESIDE_UNROLL
    for (unsigned k = 0; k < depth; ++k) {
      const auto load = [&](const auto* at) { return huge ? load_once(at) : *at; };
      own.columns[k] = load(columns.data() + first + size_t{32} * k);
      own.values[k] = load(values.data() + first + size_t{32} * k);
    }
    return own;
  }

  unsigned rows;
  unsigned length;  ///< Of a vector: the rows, and then the other nodes' that they refer to.
  Span<const Slice> slices;
  Span<const Ghost> ghosts;
  Span<const unsigned> columns;
  Span<const double> values;
};

using Halo = Channel<double>;

class Product {
 public:
  Product(Grid& grid, Halo& halo, const Share& share) : grid_(grid), halo_(halo), share_(share) {
    assert(streams || groups() <= node().warps());
    if (!streams && warp().index() < groups()) hold(warp().index());
    if (listener() < awaited()) inlets_ = inlets(listener());
  }

  /// s = Av, for the ghosts too. Returns the grid's sums of `terms(row, s[row])`. Behind its last
  /// ghost, s has room for `slots` Sums, which start as zeros. Bits of a term below 2^-100 times
  /// `scale` may be lost.
  template <class Terms>
  Sums operator()(const double* v, double* s, double scale, Terms terms) {
    node().sync();
    if constexpr (slots == 0) {
      ExactSum<double, kSums> sums(relaxed, grid_);
      each_group([&](unsigned /*index*/) {
        // Terms that are only rounding noise would send the exact sum down its slow path.
        Sums own = multiply_held(v, s, terms);
        RESIDE_UNROLL
        for (double& term : own.items) term = (term + 0x1p-48 * scale) - 0x1p-48 * scale;
        sums.add(own);
      });
      sums.send();
      receive_ghosts(s);
      const Sums totals = sums.receive();
      if (listens != 0) halo_.next();
      return totals;
    } else {
      // A few slices' sums travel like ghosts, and every warp adds them in the same order.
      double* const partial = s + share_.length;
      const unsigned item = warp().lane() / 8;
      each_group([&](unsigned index) {
        const double sum = warp().sum_spread(multiply_held(v, s, terms));
        if (warp().lane() % 8 != 0) return;
        if (listens == 0) partial[kSums * index + item] = sum;
        if (listens != 0) halo_.send(sum_outlet_, sum);
      });
      receive_ghosts(s);
      if (listens != 0) halo_.next();
      node().sync();
      const double* const own = partial + (warp().lane() % 8 * kSums + item);
      double sum = own[0];
      RESIDE_UNROLL
      for (unsigned slot = 8; slot < slots; slot += 8) sum += own[size_t{kSums} * slot];
      return warp().template sum_each_group<kSums>(sum);
    }
  }

 private:
  static constexpr unsigned kListens = listens > 0 ? listens : 1;
  using Inlets = Array<Halo::Inlet, kListens>;

  Node& node() const { return grid_.node(); }
  Warp warp() const { return node().warp(); }
  unsigned groups() const { return static_cast<unsigned>(share_.slices.size()) / group; }
  unsigned ghosts() const { return static_cast<unsigned>(share_.ghosts.size()); }

  template <class Visit>
  void each_group(Visit visit) {
    if constexpr (streams) {
      for (unsigned index = warp().index(); index < groups(); index += node().warps()) {
        hold(index);
        // The compiler would otherwise save registers by loading the group in several trips.
        if (group > 1) warp().sync();
        visit(index);
      }
    } else if (warp().index() < groups()) {
      visit(warp().index());
    }
  }

  void hold(unsigned index) {
    const unsigned lane = warp().lane();
    RESIDE_UNROLL
    for (unsigned k = 0; k < group; ++k) {
      const Slice slice = share_.slices.data()[index * group + k];
      const bool heads = (slice.heads >> lane & 1) != 0;
      held_[k] = {share_.entries(slice.first_line, lane),
                  slice,
                  slice.first_row + (heads ? lane >> slice.shift : 0),
                  heads,
                  (slice.wanted >> lane & 1) != 0,
                  {}};
    }
    RESIDE_UNROLL
    for (Held& held : held_)
      if (listens != 0) held.outlet = halo_.outlet(kSums * slots + held.row);
    if (slots != 0 && listens != 0) sum_outlet_ = halo_.outlet(kSums * index + lane / 8);
  }

  /// All loads come before the first store, so that they overlap.
  template <class Terms>
  Sums multiply_held(const double* v, double* s, Terms terms) {
    double products[group];
    Sums total;
    RESIDE_UNROLL
    for (unsigned k = 0; k < group; ++k) {
      const Held& held = held_[k];
      double sum = held.entries.times(v);
      RESIDE_NO_UNROLL
      for (unsigned pass = 1; long_rows && pass < held.slice.passes; ++pass)
        sum += share_.entries(held.slice.first_line + pass * depth, warp().lane()).times(v);
      if (widest > 1) sum = warp().template sum_groups<widest>(sum, 1U << held.slice.shift);
      products[k] = sum;
      const Sums own = terms(held.row, sum);
      RESIDE_UNROLL
      for (unsigned i = 0; i < kSums; ++i) {
        const double term = held.heads ? own[i] : 0;
        total[i] = k == 0 ? term : total[i] + term;
      }
    }
    RESIDE_UNROLL
    for (unsigned k = 0; k < group; ++k) {
      if (listens != 0 && held_[k].wanted) halo_.send(held_[k].outlet, products[k]);
      if (held_[k].heads) s[held_[k].row] = products[k];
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
      batch[k] = halo_.inlet(ghost.node, ghost.element);
    }
    return batch;
  }

  void receive_ghosts(double* s) {
    if (listens == 0) return;
    Inlets batch = inlets_;
    for (unsigned first = listener(); first < awaited();) {
      const auto values = halo_.receive_paced(batch);
      RESIDE_UNROLL
      for (unsigned k = 0; k < kListens; ++k)
        if (batched(first, k) < ghosts()) s[share_.rows + batched(first, k)] = values[k];
      first += kListens * listeners();
      if (first < awaited()) batch = inlets(first);
    }
  }

  Grid& grid_;
  Halo& halo_;
  Share share_;
  /// A lane's part of a group of slices. Unless it streams, it stays in registers.
  struct Held {
    Entries entries;
    Slice slice;
    unsigned row;
    bool heads;
    bool wanted;
    Halo::Outlet outlet;
  } held_[group] = {};
  Halo::Outlet sum_outlet_{};
  Inlets inlets_{};
};

}  // namespace reside::sparse
