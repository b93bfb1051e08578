// The loop that both sides of the math rows run. Each side has its own expf and so on.
#pragma once

namespace bench {

// X(name, arguments, least x, greatest x). Where there is a y, it is from -8 to 8.
// clang-format off
#define BENCH_MATH_FUNCTIONS(X)                                                                  \
  X(exp, (x), -20, 20) X(log, (x), 0.01, 1000) X(sin, (x), -100, 100) X(tanh, (x), -5, 5)        \
  X(pow, (x, y), 0.01, 100) X(exp2, (x), -20, 20) X(expm1, (x), -5, 5) X(log2, (x), 0.01, 1000)  \
  X(log10, (x), 0.01, 1000) X(log1p, (x), -0.9, 10) X(cos, (x), -100, 100)                       \
  X(tan, (x), -100, 100) X(asin, (x), -0.99, 0.99) X(acos, (x), -0.99, 0.99) X(atan, (x), -5, 5) \
  X(atan2, (y, x), -8, 8) X(sinh, (x), -5, 5) X(cosh, (x), -5, 5) X(asinh, (x), -5, 5)           \
  X(acosh, (x), 1.01, 10) X(atanh, (x), -0.99, 0.99) X(erf, (x), -3, 3) X(erfc, (x), -3, 9)      \
  X(cbrt, (x), -1000, 1000) X(hypot, (x, y), -8, 8)
// clang-format on

constexpr unsigned kMathThreads = 1024;
constexpr unsigned kMathCallsInStep = 4;

/// Each step changes the arguments, so that no call can be hoisted. Their sizes only shrink, and
/// by less than 1% in all.
template <class T>
constexpr T kMathShrink = 1 - T(0x1p-21);

#ifdef BENCH_MATH_DEVICE
/// The sum of a function over `steps` steps, from this thread's kMathCallsInStep arguments.
template <class T, class Function>
BENCH_MATH_DEVICE T sum_calls(const T* xs, const T* ys, unsigned steps, Function function) {
  T x[kMathCallsInStep];
  T y[kMathCallsInStep];
  for (unsigned i = 0; i < kMathCallsInStep; ++i) {
    x[i] = xs[i];
    y[i] = ys[i];
  }
  T sum = 0;
#pragma unroll 1
  for (unsigned step = 0; step < steps; ++step) {
#pragma unroll
    for (unsigned i = 0; i < kMathCallsInStep; ++i) {
      sum += function(x[i], y[i]);
      x[i] *= kMathShrink<T>;
      y[i] *= kMathShrink<T>;
    }
  }
  return sum;
}

template <class T>
BENCH_MATH_DEVICE T sum_function(unsigned function, const T* xs, const T* ys, unsigned steps) {
  unsigned number = 0;
#define BENCH_MATH_CASE(name, arguments, least, greatest) \
  if (function == number++)                               \
    return sum_calls(xs, ys, steps, [](T x, [[maybe_unused]] T y) { return name arguments; });
  BENCH_MATH_FUNCTIONS(BENCH_MATH_CASE)
  return 0;
}
#endif

}  // namespace bench
