// Every function of <cmath>, on given arguments or on a sweep of the floats.
#include <reside/program.hpp>

#include "math_cases.h"

using reside::Span;

#define F(name) std::name

template <class T>
T make_call(unsigned call, T x, T y) {
  MAKE_CALL
}

template <class T>
void apply(reside::Grid& grid, unsigned call, Span<const T> x, Span<const T> y, Span<T> out) {
  for (auto i : grid.range(x.size())) out[i] = make_call(call, x[i], y[i]);
}

RESIDE_TASK(floats)(reside::Grid& grid, unsigned call, Span<const float> x, Span<const float> y,
                    Span<float> out) {
  apply(grid, call, x, y, out);
}

RESIDE_TASK(doubles)(reside::Grid& grid, unsigned call, Span<const double> x, Span<const double> y,
                     Span<double> out) {
  apply(grid, call, x, y, out);
}

/// In units of the last place that a float has at `exact`.
double distance(float found, double exact) {
  if (reside::bit_cast<unsigned>(found) == reside::bit_cast<unsigned>(static_cast<float>(exact)) &&
      !isfinite(found))
    return 0;
  if (isnan(found) || isnan(exact)) return isnan(found) && isnan(exact) ? 0 : HUGE_VAL;
  return ldexp(fabs(found - exact), 23 - max(ilogb(exact), -126));
}

/// Cuts the 2^32 floats into equal parts, and takes every `stride`-th of each. It gives a digest of
/// a part's results and, if `screen` is set, the argument for which they are furthest from those in
/// double.
template <class Function>
void sweep_with(reside::Grid& grid, Function function, unsigned stride, bool screen,
                Span<uint64_t> digests, Span<float> worst) {
  const uint64_t length = (uint64_t{1} << 32) / digests.size();
  for (auto part : grid.range(digests.size())) {
    uint64_t digest = 0;
    double furthest = -1;
    for (uint64_t i = part % stride; i < length; i += stride) {
      const auto x = reside::bit_cast<float>(static_cast<unsigned>(part * length + i));
      const float found = function(x);
      digest = (digest ^ reside::bit_cast<unsigned>(found)) * 0x9e3779b97f4a7c15 + (digest >> 32);
      if (!screen) continue;
      const double error = distance(found, function(double{x}));
      if (error > furthest) worst[part] = x;
      furthest = fmax(furthest, error);
    }
    digests[part] = digest;
  }
}

RESIDE_TASK(sweep)(reside::Grid& grid, unsigned call, unsigned stride, bool screen,
                   Span<uint64_t> digests, Span<float> worst) {
  unsigned number = 0;
#define SWEEP(name)     \
  if (call == number++) \
    sweep_with(grid, [](auto x) { return name(x); }, stride, screen, digests, worst);
  UNARY_APPROXIMATIONS(SWEEP)
}
