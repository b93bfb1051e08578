// The ways in which a program can spell a call, or use a function's name for something else.
#include <reside/program.hpp>

using reside::detail::kSame;

static_assert(kSame<decltype(exp(1.F)), float> && kSame<decltype(exp(1)), double>);
static_assert(kSame<decltype(pow(1.F, 2)), float> && kSame<decltype(pow(1.F, 2.)), double>);
static_assert(kSame<decltype(pow(2, 2U)), double> && kSame<decltype(fmax(0, 1.F)), float>);
static_assert(kSame<decltype(ldexp(1.F, 2)), float> && kSame<decltype(ldexp(1, 2)), double>);
static_assert(kSame<decltype(fma(1, 2.F, 3)), float> && kSame<decltype(fma(1.F, 2, 3.)), double>);
static_assert(kSame<decltype(tanh(reside::Bf16(1))), float>);

struct Dual {
  float value;
  float log;
};

Dual exp(Dual x) { return {exp(x.value), x.log}; }
float norm(Dual x) { return hypot(x.value, x.log); }
float rsqrtf(float x) { return 1 / sqrtf(x); }

template <class Function>
float apply(Function function, float x) {
  return function(x);
}

/// Counts the spellings that give other bits than the plainest.
RESIDE_TASK(sin)(reside::Node& /*node*/, float x) {
  const double wide = x;
  const float y0 = expf(x);
  const auto log = [](float y) { return y + 1; };
  const bool same[] = {exp(x) == y0,
                       ::exp(x) == y0,
                       std::exp(x) == y0,
                       std::expf(x) == y0,
                       __builtin_expf(x) == y0,
                       apply(expf, x) == y0,
                       exp(Dual{x, 0}).value == y0,
                       norm({x, 1}) == hypotf(x, 1),
                       rsqrtf(x) == 1 / std::sqrt(x),
                       log(x) == x + 1,
                       pow(x, 2) == x * x,
                       pow(x, 7) == powf(x, 7),
                       pow(wide, 7) == pow(wide, 7.0),
                       pow(x, 7UL) == powf(x, 7),
                       pow(3, x) == powf(3, x),
                       pow(x, wide) == pow(wide, wide),
                       atan2(1, wide) == atan2(1.0, wide),
                       std::log(static_cast<int>(x * 100)) == std::log(trunc(double{x * 100})),
                       copysign(x, -1.0) == -wide,
                       !isnan(1) && isfinite(x) && abs(-x) == x};
  unsigned others = 0;
  for (const bool is_same : same) others += is_same ? 0 : 1;
  return others;
}

/// Calls on constants, which a compiler may evaluate, and the same on numbers that it can't know.
/// The C library rounds some of these the other way.
template <class T, int... Steps>
unsigned count_folded(T zero) {
  const auto count = [zero]<int Step>() {
    constexpr T x = T(0.3) + T(Step) / 37;
    const T y = x + zero;
    return (exp(x) != exp(y)) + (std::log(x) != std::log(y)) + (std::sin(x) != std::sin(y)) +
           (tanh(x) != tanh(y)) + (pow(x, x) != pow(y, y)) + (expf(x) != expf(y));
  };
  return (count.template operator()<Steps>() + ...);
}

RESIDE_TASK(folded)(reside::Node& /*node*/, float zero) {
  unsigned other_nans = 0;
  const float nans[] = {tanhf(-NAN), atanf(-NAN), erff(NAN),       acosf(2),
                        acosf(-NAN), sqrtf(-1),   fminf(NAN, -NAN)};
  for (const float nan : nans) other_nans += reside::bit_cast<unsigned>(nan) != 0x7fffffff;
  return other_nans + count_folded<float, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>(zero) +
         count_folded<double, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11>(zero);
}

/// The greatest relative error of reside::fast, for an x of about 1.
RESIDE_TASK(fast)(reside::Node& /*node*/, float x) {
  namespace fast = reside::fast;
  const double ratios[] = {
      fast::exp(x) / exp(x),    fast::exp2(x) / exp2(x),        fast::log(x) / log(x),
      fast::log2(x) / log2(x),  fast::log10(x) / log10(x),      fast::sin(x) / sin(x),
      fast::cos(x) / cos(x),    fast::tan(x) / tan(x),          fast::tanh(x) / tanh(x),
      fast::rsqrt(x) * sqrt(x), fast::pow(x, 3) / pow(x, 3),    fast::divide(2, x) * x / 2,
      fast::exp(1) / M_E,       fast::pow(x, 3.0) / pow(x, 3.0)};
  double worst = 0;
  for (const double ratio : ratios) worst = isnan(ratio) ? 1 : fmax(worst, fabs(ratio - 1));
  return worst;
}
