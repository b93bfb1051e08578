// One round of each method, from the true residual in vector 0. Each ends with x visible to all.
#pragma once

#include <reside/device/detail/krylov/system.hpp>

namespace reside::krylov {

/// Conjugate gradients, for a symmetric positive definite operator and preconditioner.
struct Cg {
  RESIDE_DEVICE constexpr size_t work_size(size_t n) const { return 4 * n; }

  template <class System, class T>
  RESIDE_DEVICE Ending operator()(System& s, T /*squares*/) const {
    T* const r = s.vector(0);
    T* const z = s.vector(1);
    T* const p = s.vector(2);
    T* const ap = s.vector(3);
    s.precondition(r, z, [&](unsigned i) { return r[i]; });
    for (T rz = 0;;) {
      const T before = rz;
      rz = s.grid.sum_over(s.n, [&](unsigned i) { return r[i] * z[i]; });
      const T beta = before == 0 ? 0 : rz / before;
      for (const unsigned i : s.grid.range(s.n)) p[i] = before == 0 ? z[i] : fma(beta, p[i], z[i]);
      s.grid.sync();
      s.prepare(p);
      const T pap =
          s.grid.sum_over(s.n, [&](unsigned i) { return p[i] * (ap[i] = s.times(p, i)); });
      if (!isfinite(pap)) return Ending::overflow;
      if (!(pap > 0 && rz > 0)) return Ending::not_positive_definite;
      const T alpha = rz / pap;
      const T squares = s.precondition(r, z, [&](unsigned i) {
        s.x[i] = fma(alpha, p[i], s.x[i]);
        return fma(-alpha, ap[i], r[i]);
      });
      s.count(squares);
      if (!(squares > s.goal) || !s.may_go_on()) return Ending::converged;
    }
  }
};

/// Van der Vorst's BiCGStab, preconditioned on the right.
struct BiCgStab {
  RESIDE_DEVICE constexpr size_t work_size(size_t n) const { return 7 * n; }

  template <class System, class T>
  RESIDE_DEVICE Ending operator()(System& s, T squares) const {
    T* const r = s.vector(0);
    T* const shadow = s.vector(1);
    T* const p = s.vector(2);
    T* const y = s.vector(3);
    T* const v = s.vector(4);
    T* const z = s.vector(5);
    T* const t = s.vector(6);
    s.precondition(p, y, [&](unsigned i) { return shadow[i] = r[i]; });
    for (T rho = squares;;) {
      s.prepare(y);
      const T alpha = rho / s.grid.sum_over(s.n, [&](unsigned i) {
        return shadow[i] * (v[i] = s.times(y, i));
      });
      if (!isfinite(alpha) || alpha == 0) return Ending::breakdown;
      const T half = s.precondition(r, z, [&](unsigned i) {
        s.x[i] = fma(alpha, y[i], s.x[i]);
        return fma(-alpha, v[i], r[i]);
      });
      if (!(half > s.goal)) {
        s.count(half);
        return Ending::converged;
      }
      s.prepare(z);
      // The next rho and residual follow from these sums, which saves a trip.
      const Array<T, 4> sums = s.grid.sum_over(s.n, [&](unsigned i) {
        const T own = t[i] = s.times(z, i);
        return Array{own * r[i], own * own, shadow[i] * r[i], shadow[i] * own};
      });
      const T omega = sums[0] / sums[1];
      const T next_rho = fma(-omega, sums[3], sums[2]);
      const T beta = next_rho / rho * (alpha / omega);
      const T left = fmax(fma(-omega, sums[0], half), T{0});
      s.count(left);
      if (!isfinite(omega) || omega == 0) return Ending::breakdown;
      s.precondition(p, y, [&](unsigned i) {
        s.x[i] = fma(omega, z[i], s.x[i]);
        r[i] = fma(-omega, t[i], r[i]);
        return fma(beta, fma(-omega, v[i], p[i]), r[i]);
      });
      if (!(left > s.goal) || !s.may_go_on()) return Ending::converged;
      rho = next_rho;
    }
  }
};

/// Restarted GMRES, preconditioned on the right. It orthogonalises against four vectors in each
/// trip.
struct Gmres {
  unsigned restart = 30;

  RESIDE_DEVICE constexpr size_t work_size(size_t n) const {
    return (restart + 3) * n + size_t{restart + 1} * (restart + 4);
  }

  template <class System, class T>
  RESIDE_DEVICE Ending operator()(System& s, T squares) const {
    T* const w = s.vector(0);
    T* const z = s.vector(1);
    T* const basis = s.work.subspan(size_t{2} * s.n, size_t{restart + 1} * s.n).data();
    const Triangle<T> small{s.work.subspan(size_t{restart + 3} * s.n, work_size(0)).data(),
                            restart + 1};
    T length = sqrt(squares);
    if (s.grid.leader()) small.right()[0] = length;
    unsigned size = 0;
    bool broke = false;
    while (!broke && size < restart && s.may_go_on() && squares > s.goal && length != 0) {
      s.precondition(basis + size_t{size} * s.n, z, [&](unsigned i) { return w[i] / length; });
      length = orthogonalise(s, basis, size, small.column(size));
      const T left = s.grid.broadcast(s.grid.leader() ? small.rotate(size, length) : T{0}, 0);
      broke = !isfinite(left);
      if (broke) break;
      ++size;
      s.count(squares = left * left);
    }
    if (s.grid.leader()) small.solve(size);
    s.grid.sync();
    s.precondition(w, z, [&](unsigned i) {
      T sum = 0;
      for (unsigned k = 0; k < size; ++k)
        sum = fma(small.right()[k], basis[size_t{k} * s.n + i], sum);
      return sum;
    });
    for (const unsigned i : s.grid.range(s.n)) s.x[i] += z[i];
    s.grid.sync();
    return broke ? Ending::breakdown : Ending::converged;
  }

 private:
  /// The least-squares problem, which only the grid's leader writes.
  template <class T>
  struct Triangle {
    RESIDE_DEVICE T* right() const { return data; }
    RESIDE_DEVICE T* cosines() const { return data + pitch; }
    RESIDE_DEVICE T* sines() const { return data + 2 * pitch; }
    RESIDE_DEVICE T* column(unsigned j) const { return data + size_t{3 + j} * pitch; }

    /// Takes column j, with `below` under its diagonal. Returns the residual, or a NaN if it is
    /// singular.
    RESIDE_DEVICE T rotate(unsigned j, T below) const {
      T* const h = column(j);
      T carried = h[0];
      for (unsigned k = 0; k < j; ++k) {
        h[k] = fma(cosines()[k], carried, sines()[k] * h[k + 1]);
        carried = fma(cosines()[k], h[k + 1], -(sines()[k] * carried));
      }
      h[j] = sqrt(fma(carried, carried, below * below));
      if (!(h[j] > 0)) return NAN;
      cosines()[j] = carried / h[j];
      sines()[j] = below / h[j];
      right()[j + 1] = -(sines()[j] * right()[j]);
      right()[j] *= cosines()[j];
      return right()[j + 1];
    }

    RESIDE_DEVICE void solve(unsigned size) const {
      for (unsigned j = size; j-- > 0;) {
        right()[j] /= column(j)[j];
        for (unsigned k = 0; k < j; ++k) right()[k] = fma(-column(j)[k], right()[j], right()[k]);
      }
    }

    T* data;
    unsigned pitch;
  };

  /// Leaves in vector 0 what the basis up to `last` can't give of A z, and returns its length.
  template <class System, class T>
  static RESIDE_DEVICE T orthogonalise(System& s, const T* basis, unsigned last, T* column) {
    T* const w = s.vector(0);
    Array<T, 4> h{};
    s.prepare(s.vector(1));
    for (unsigned first = 0;; first += 4) {
      h = s.grid.sum_over(s.n, [&](unsigned i) {
        const auto of = [&](unsigned k) { return k <= last ? basis[size_t{k} * s.n + i] : 0; };
        T own = first == 0 ? s.times(s.vector(1), i) : w[i];
        RESIDE_UNROLL
        for (unsigned k = 0; k < 4; ++k)
          own = first == 0 ? own : fma(-h[k], of(first - 4 + k), own);
        w[i] = own;
        return Array{own * (first > last ? own : of(first)), own * of(first + 1),
                     own * of(first + 2), own * of(first + 3)};
      });
      if (first > last) return sqrt(h[0]);
      RESIDE_UNROLL
      for (unsigned k = 0; k < 4; ++k)
        if (s.grid.leader() && first + k <= last) column[first + k] = h[k];
    }
  }
};

}  // namespace reside::krylov
