// Our side of the math rows.
#include <reside/device/math.hpp>
#include <reside/program.hpp>

#define BENCH_MATH_DEVICE inline
#include "math_work.hpp"

using reside::Span;

template <class T>
void run(reside::Grid& grid, unsigned function, unsigned steps, Span<const T> x, Span<const T> y,
         Span<T> sums) {
  const size_t first = grid.thread() * bench::kMathCallsInStep;
  sums[grid.thread()] = bench::sum_function(function, &x[first], &y[first], steps);
}

RESIDE_TASK(floats)(reside::Grid& grid, unsigned function, unsigned steps, Span<const float> x,
                    Span<const float> y, Span<float> sums) {
  run(grid, function, steps, x, y, sums);
}

RESIDE_TASK(doubles)(reside::Grid& grid, unsigned function, unsigned steps, Span<const double> x,
                     Span<const double> y, Span<double> sums) {
  run(grid, function, steps, x, y, sums);
}
