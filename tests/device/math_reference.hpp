// What each call of tests/programs/math_cases.h must give, and arguments to try it on.
#pragma once

#include "programs/math_cases.h"
#include "reference.hpp"

namespace reference {

using MpfrUnary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
using MpfrBinary = int (*)(mpfr_ptr, mpfr_srcptr, mpfr_srcptr, mpfr_rnd_t);

struct MathCall {
  std::string name;
  MpfrUnary unary = nullptr;
  MpfrBinary binary = nullptr;
};

inline const std::vector<MathCall>& math_calls() {
#define UNARY_CALL(name) {#name, mpfr_##name},
#define BINARY_CALL(name) {#name, nullptr, mpfr_##name},
#define OTHER_CALL(...) {#__VA_ARGS__},
  static const std::vector<MathCall> calls{UNARY_APPROXIMATIONS(UNARY_CALL) BINARY_APPROXIMATIONS(
      BINARY_CALL) EXACT_CALLS(OTHER_CALL) SETTLED_CALLS(OTHER_CALL)};
  return calls;
}

inline unsigned call_named(std::string_view name) {
  return std::ranges::find(math_calls(), name, &MathCall::name) - math_calls().begin();
}

template <class T>
T as_operand(T x, bool flushes) {
  return flushes && sizeof(T) == 4 && std::fpclassify(x) == FP_SUBNORMAL ? std::copysign(T(0), x)
                                                                         : x;
}

/// How far a result is from MPFR's, in units of the last place there. It is infinite for a wrong
/// NaN, infinity or sign, and if the true result is a number of the type but this is another.
template <class T>
double error_in_ulps(const MathCall& call, T x, T y, T found, bool flushes) {
  using Limits = std::numeric_limits<T>;
  MPFR_DECL_INIT(a, 64);
  MPFR_DECL_INIT(b, 64);
  MPFR_DECL_INIT(exact, 80);
  mpfr_set_d(a, as_operand(x, flushes), MPFR_RNDN);
  mpfr_set_d(b, as_operand(y, flushes), MPFR_RNDN);
  const bool inexact = (call.unary != nullptr ? call.unary(exact, a, MPFR_RNDN)
                                              : call.binary(exact, a, b, MPFR_RNDN)) != 0;
  const auto nearest = static_cast<T>(mpfr_get_ld(exact, MPFR_RNDN));
  const auto is = [&](T value) { return bits_of(found) == bits_of(with_one_nan(value)); };
  if (!std::isfinite(nearest) || !mpfr_regular_p(exact)) return is(nearest) ? 0 : INFINITY;
  if (!is(as_operand(found, flushes)) || std::signbit(found) != std::signbit(nearest))
    return INFINITY;
  if (flushes && sizeof(T) == 4 && found == 0 && std::abs(nearest) <= Limits::min()) return 0;
  if (!inexact && mpfr_cmp_d(exact, nearest) == 0) return is(nearest) ? 0 : INFINITY;
  const long unit = std::max<long>(mpfr_get_exp(exact), Limits::min_exponent) - Limits::digits;
  mpfr_sub_d(exact, exact, found, MPFR_RNDN);
  mpfr_mul_2si(exact, exact, -unit, MPFR_RNDN);
  const double error = std::abs(mpfr_get_d(exact, MPFR_RNDN));
  return std::isnan(error) ? INFINITY : error;
}

template <class T>
T host_call(unsigned call, T x, T y) {
  using std::fpclassify, std::isfinite, std::isinf, std::isnan, std::isnormal, std::signbit;
#pragma push_macro("SETTLED_CALLS")
#undef SETTLED_CALLS
#define SETTLED_CALLS(X)
#define F(name) std::name
  MAKE_CALL
#undef F
#pragma pop_macro("SETTLED_CALLS")
}

/// Whether a call that has no MPFR function gave the right bits. The host's C library is exact for
/// those in EXACT_CALLS.
template <class T>
bool is_exact_result(unsigned call, T x, T y, T found, bool flushes) {
  const std::string& name = math_calls()[call].name;
  const auto is = [&](T value) { return bits_of(found) == bits_of(value); };
  if (name == "F(fabs)(x)") return is(std::copysign(x, T(0)));
  if (name == "F(copysign)(x, y)") return is(std::copysign(x, y));
  if (name.starts_with("(F(sincos)")) {
    const char* part = name.find("&t, &y") != std::string::npos ? "sin" : "cos";
    return error_in_ulps(math_calls()[call_named(part)], x, y, found, flushes) < 1;
  }
  x = as_operand(x, flushes);
  y = as_operand(y, flushes);
  if (name.ends_with("F(ilogb)(x)") && x == 0) return is(T(-0x1p31));  // Hosts differ there.
  if (name == "F(fmin)(x, y)" || name == "F(fmax)(x, y)") {
    if (std::isnan(x) || std::isnan(y)) return is(with_one_nan(std::isnan(x) ? y : x));
    return is(std::is_lt(std::strong_order(x, y)) == (name == "F(fmin)(x, y)") ? x : y);
  }
  return is(with_one_nan(as_operand(host_call(call, x, y), flushes)));
}

template <class T>
struct Arguments {
  void add(T a, T b) {
    x.push_back(a);
    y.push_back(b);
  }

  std::vector<T> x;
  std::vector<T> y;
};

/// Every pair of the values at which C or an algorithm has a special case.
template <class T>
Arguments<T> special_arguments() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  // The third is the number of the type that comes closest to a multiple of pi / 2.
  const T hardest = sizeof(T) == 4 ? 0x1.f37c8ap+95 : 0x1.6ac5b262ca1ffp+849;
  for (const T value : {T(0),
                        Limits::denorm_min(),
                        hardest,
                        Limits::min() * T(0.75),
                        Limits::min(),
                        T(0.5) - Limits::epsilon() / 4,
                        T(0.5),
                        1 - Limits::epsilon() / 2,
                        T(1),
                        1 + Limits::epsilon(),
                        T(1.5707963267948966),
                        T(2),
                        T(2.5),
                        T(3),
                        T(4),
                        T(27),
                        T(1000),
                        T(Limits::max_exponent),
                        T(Limits::max_exponent * 0.6935),
                        1 / Limits::epsilon() + 1,
                        Limits::max(),
                        Limits::infinity(),
                        Limits::quiet_NaN(),
                        from_bits<T>(bits_of(Limits::infinity()) + 5)})
    values.insert(values.end(), {value, -value});
  Arguments<T> all;
  all.add(-0x1.ff951cp-7, -0x1.450edp-126);  // As floats, their remainder is subnormal.
  for (const T x : values) {
    for (const T y : values) all.add(x, y);
  }
  return all;
}

/// They come from the generator's own bits and basic arithmetic, and so are the same everywhere.
template <class T>
Arguments<T> random_arguments(std::size_t count) {
  using Limits = std::numeric_limits<T>;
  std::mt19937_64 random(sizeof(T));
  const auto up_to = [&](double size) {
    return static_cast<double>(static_cast<std::int64_t>(random())) * 0x1p-63 * size;
  };
  const auto of_any_size = [&](int least, int most) {
    const int exponent = least + static_cast<int>(random() % (most - least + 1));
    return std::ldexp(up_to(1), exponent);
  };
  const double widest = Limits::max_exponent * 0.84;  // Past where exp overflows and vanishes.
  const auto draw = [&](std::size_t kind) -> T {
    switch (kind % 8) {
      case 0: return from_bits<T>(random());
      case 1: return up_to(1);
      case 2: return up_to(3);
      case 3: return up_to(30);
      case 4: return up_to(widest);
      case 5: return of_any_size(-Limits::digits - 4, 34);
      case 6: return 1 + of_any_size(-Limits::digits, 0);
      default: return std::round(of_any_size(0, 33)) * 1.5707963267948966;
    }
  };
  Arguments<T> all;
  for (std::size_t i = 0; i < count; ++i) {
    const T x = draw(i);
    // Every other y takes a power of x anywhere in the range, since ln x is near 2 (x - 1) / (x +
    // 1).
    const bool steep = i / 8 % 2 == 0 && x > 0.25 && x < 4 && x != 1;
    all.add(x, steep ? static_cast<T>(up_to(widest) * (x + 1) / (2 * (x - 1))) : draw(random()));
  }
  return all;
}

}  // namespace reference
