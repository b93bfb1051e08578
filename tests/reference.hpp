// The collectives' orders, as plain loops that share no code with the library, and awkward inputs.
#pragma once

#include <mpfr.h>

#include <algorithm>
#include <cmath>
#include <compare>
#include <functional>
#include <random>
#include <span>

#include "support.hpp"

namespace reference {

template <class T>
T from_bits(std::uint64_t bits) {
  return std::bit_cast<T>(static_cast<reside::detail::Bits<T>>(bits));
}

template <class T>
T with_one_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return from_bits<T>(sizeof(T) == 4 ? 0x7fffffff : 0x7fffffffffffffff);
  }
  return value;
}

template <class T>
struct Operator {
  std::function<T(T, T)> apply;
  T identity;
  T of_nothing = identity;  ///< What an exclusive scan starts with.
};

template <class T>
Operator<T> sum() {
  if constexpr (std::is_floating_point_v<T>) {
    return {[](T a, T b) { return with_one_nan(a + b); }, T(-0.0), 0};
  } else {
    return {[](T a, T b) { return from_bits<T>(bits_of(a) + bits_of(b)); }, 0};
  }
}

/// What the ftz mode makes of an exact result. One that is below the normal numbers even when
/// rounded to 24 bits becomes a zero.
inline float flushed(double exact) {
  const bool tiny = std::abs(static_cast<float>(exact * 0x1p64)) < 0x1p-62F;
  return static_cast<float>(tiny ? std::copysign(0.0, exact) : exact);
}

inline Operator<float> flushing_sum() {
  return {[](float a, float b) { return with_one_nan(flushed(flushed(a) + flushed(b))); }, -0.0F};
}

/// The one of two values that the other is not `beyond`, or NaN if either is.
template <class T, class Beyond>
Operator<T> extreme(Beyond beyond, T identity) {
  return {[=](T a, T b) {
            return with_one_nan(
                std::isnan(b) || (!std::isnan(a) && beyond(std::strong_order(b, a))) ? b : a);
          },
          identity};
}

template <class T>
Operator<T> max() {
  using Limits = std::numeric_limits<T>;
  return extreme<T>([](auto order) { return order > 0; },
                    Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
}

template <class T>
Operator<T> min() {
  using Limits = std::numeric_limits<T>;
  return extreme<T>([](auto order) { return order < 0; },
                    Limits::has_infinity ? Limits::infinity() : Limits::max());
}

/// That of <mesh/rt.h>.
template <class T>
Operator<T> total_order_max() {
  const T lowest =
      std::is_floating_point_v<T> ? from_bits<T>(~0ULL) : std::numeric_limits<T>::lowest();
  return {[](T a, T b) { return std::strong_order(a, b) < 0 ? b : a; }, lowest};
}

template <class T>
std::vector<T> slice(const std::vector<T>& values, std::size_t first, std::size_t count) {
  const std::span part = std::span(values).subspan(first, std::min(count, values.size() - first));
  return {part.begin(), part.end()};
}

template <class T>
T warp_reduce(std::vector<T> lanes, const Operator<T>& op) {
  lanes.resize(32, op.identity);
  for (const int distance : {16, 8, 4, 2, 1}) {
    const std::vector<T> before = lanes;
    for (int i = 0; i < 32; ++i) lanes[i] = op.apply(before[i], before[i ^ distance]);
  }
  return lanes[0];
}

template <class T>
std::vector<T> warp_scan(std::vector<T> lanes, const Operator<T>& op) {
  for (const std::size_t distance : {1, 2, 4, 8, 16}) {
    for (std::size_t i = lanes.size(); i-- > distance;)
      lanes[i] = op.apply(lanes[i - distance], lanes[i]);
  }
  // Lane 0 is only moved, but it is a result too, so its NaN has the one pattern.
  if (std::isnan(lanes[0])) lanes[0] = op.apply(op.identity, lanes[0]);
  return lanes;
}

template <class T>
T node_reduce(const std::vector<T>& values, const Operator<T>& op) {
  std::vector<T> warps;
  for (std::size_t first = 0; first < values.size(); first += 32)
    warps.push_back(warp_reduce(slice(values, first, 32), op));
  return warp_reduce(warps, op);
}

template <class T>
struct Scans {
  std::vector<T> inclusive;
  std::vector<T> exclusive;
};

template <class T>
Scans<T> node_scan(const std::vector<T>& values, const Operator<T>& op) {
  Scans<T> out;
  std::vector<T> totals;
  for (std::size_t first = 0; first < values.size(); first += 32) {
    for (const T value : warp_scan(slice(values, first, 32), op)) out.inclusive.push_back(value);
    totals.push_back(out.inclusive.back());
  }
  totals = warp_scan(totals, op);
  for (std::size_t t = 32; t < values.size(); ++t)
    out.inclusive[t] = op.apply(totals[t / 32 - 1], out.inclusive[t]);
  for (std::size_t t = 0; t < values.size(); ++t)
    out.exclusive.push_back(t == 0        ? op.of_nothing
                            : t % 32 == 0 ? totals[t / 32 - 1]
                                          : out.inclusive[t - 1]);
  return out;
}

/// By MPFR, with enough bits to lose nothing, and rounded once.
template <class T>
T exact_sum(const std::vector<T>& values) {
  mpfr_t total;
  mpfr_init2(total, 2400);
  mpfr_set_zero(total, values.empty() ? 1 : -1);
  mpfr_t term;
  mpfr_init2(term, 53);
  for (const T value : values) {
    mpfr_set_d(term, value, MPFR_RNDN);
    mpfr_add(total, total, term, MPFR_RNDN);
  }
  const T rounded = sizeof(T) == 4 ? mpfr_get_flt(total, MPFR_RNDN)
                                   : static_cast<T>(mpfr_get_d(total, MPFR_RNDN));
  mpfr_clear(term);
  mpfr_clear(total);
  return with_one_nan(rounded);
}

enum class Mix { ordinary, zeros, minus_zeros, subnormal, any_bits, rare_infinity, rare_nan, huge };
inline constexpr std::array kMixes{Mix::ordinary,  Mix::zeros,    Mix::minus_zeros,
                                   Mix::subnormal, Mix::any_bits, Mix::rare_infinity,
                                   Mix::rare_nan,  Mix::huge};

template <class T>
T draw(Mix mix, std::mt19937_64& random) {
  const std::uint64_t bits = random();
  if constexpr (std::is_floating_point_v<T>) {
    using Limits = std::numeric_limits<T>;
    const T sign = random() % 2 == 0 ? 1 : -1;
    const T fraction = std::generate_canonical<T, 64>(random);
    const bool rare = random() % 100 == 0;
    if (mix == Mix::zeros) return sign * 0;
    if (mix == Mix::minus_zeros) return T(-0.0);
    if (mix == Mix::subnormal) return sign * fraction * Limits::min();
    if (mix == Mix::huge) return sign * fraction * Limits::max() / 8;
    if (mix == Mix::rare_infinity && rare) return sign * Limits::infinity();
    if (mix == Mix::rare_nan && rare) return from_bits<T>(bits_of(Limits::infinity()) | bits | 1);
    if (mix != Mix::any_bits) return sign * std::ldexp(fraction, static_cast<int>(bits % 20));
  }
  return from_bits<T>(bits);
}

template <class T>
std::vector<T> draw_many(Mix mix, std::size_t count, std::mt19937_64& random) {
  std::vector<T> values(count);
  std::ranges::generate(values, [&] { return draw<T>(mix, random); });
  return values;
}

}  // namespace reference
