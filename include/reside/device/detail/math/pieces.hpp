// What the approximations share: sums and products that keep their rounding error, and exponents.
//
// Every function is a fixed sequence of correctly rounded operations, which is why its bits are the
// same everywhere. To stay within 1 ulp it carries the leading term as a Pair until the last sum.
#pragma once

#include <reside/device/detail/math/basic.hpp>
#include <reside/device/detail/math/constants.hpp>
#include <reside/device/detail/math/polynomials.hpp>

namespace reside::detail::math {

/// The sum of the two, of which `low` is much the smaller.
template <class T>
struct Pair {
  T high;
  T low;
};

/// Exact if a is no smaller in size than b, or is a multiple of b's last place.
template <class T>
RESIDE_DEVICE Pair<T> ordered_sum(T a, T b) {
  const T sum = a + b;
  return {sum, (a - sum) + b};
}

template <class T>
RESIDE_DEVICE Pair<T> exact_sum(T a, T b) {
  const T sum = a + b;
  const T from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

template <class T>
RESIDE_DEVICE Pair<T> exact_product(T a, T b) {
  const T product = a * b;
  return {product, fma(a, b, -product)};
}

/// a * b + c. The low part is good if c is 0, or the sum is within a factor of two of it.
template <class T>
RESIDE_DEVICE Pair<T> add_product(T c, T a, T b) {
  const T sum = fma(a, b, c);
  return {sum, fma(a, b, c - sum)};
}

/// count * unit + small, for a whole count and a `small` below the unit in size.
template <class T>
RESIDE_DEVICE Pair<T> add_to_multiple(T count, T unit, T small) {
  const T sum = fma(count, unit, small);
  return {sum, fma(count, unit, -sum) + small};
}

/// 1 / (2 root) within 6%, which is enough to turn the error of a square into that of its root.
template <class T>
RESIDE_DEVICE T rough_root_slope(T root) {
  return with_top(T(0), 2 * kTopOfOne<T> - (11U << kExponentShift<T>) / 10 - top(root));
}

template <class T>
RESIDE_DEVICE Pair<T> root_of(Pair<T> x) {
  const T root = arch::moderate_root(x.high);
  return {root, (fma(-root, root, x.high) + x.low) * (arch::moderate_reciprocal(root) / 2)};
}

/// A whole number, and a word whose low 22 bits are those of its two's complement.
template <class T>
struct Whole {
  T value;
  u32 bits;
};

/// A sum with this has no place for a fraction, and rounds faster than a conversion would.
template <class T>
constexpr T kShifter = kIsFloat<T> ? 0x1.8p23 : 0x1.8p52;

template <class T>
RESIDE_DEVICE Whole<T> unshifted(T shifted) {
  return {shifted - kShifter<T>, static_cast<u32>(bit_cast<Bits<T>>(shifted))};
}

/// The whole number nearest to a, or to a * b, which is below a third of kShifter in size.
template <class T>
RESIDE_DEVICE Whole<T> nearest_whole(T a) {
  return unshifted(a + kShifter<T>);
}
template <class T>
RESIDE_DEVICE Whole<T> nearest_whole(T a, T b) {
  return unshifted(fma(a, b, kShifter<T>));
}

/// a * b + shifter, rounded down.
template <class T>
RESIDE_DEVICE T shifted_down(T a, T b, T shifter) {
  const T nearest = fma(a, b, shifter);
  return fma(a, b, shifter - nearest) < 0 ? nearest - 1 : nearest;
}

/// x * 2^n, if that and x are normal.
template <class T>
RESIDE_DEVICE T add_to_exponent(T x, u32 n) {
  return with_top(x, top(x) + (n << kExponentShift<T>));
}

/// x * 2^n rounded once, for an x near 1 and an n of up to one and a half times the bias.
template <class T>
RESIDE_DEVICE T scaled(T x, u32 n) {
  const u32 half = static_cast<short>(n) >> 1;
  return x * power_of_two<T>(half) * power_of_two<T>(n - half);
}

/// Roughly. A fraction from here to twice this has the smallest logarithm.
template <class T>
constexpr T kRootOfHalf = 0x1.6a0ap-1;

template <class T>
struct Unpacked {
  T fraction;
  i32 exponent;
};

/// Of a positive normal x. The fraction is from `least`, which is at most 1, up to twice that.
template <class T>
RESIDE_DEVICE Unpacked<T> unpack_normal(T x, T least) {
  const i32 exponent = static_cast<i32>(top(x) - top(least)) >> kExponentShift<T>;
  return {add_to_exponent(x, -exponent), exponent};
}

/// The same for any positive finite x.
template <class T>
RESIDE_DEVICE Unpacked<T> unpack(T x, T least) {
  const bool subnormal = x < kLeastNormal<T>;
  const Unpacked<T> parts =
      unpack_normal(subnormal ? x * power_of_two<T>(kFractionBits<T>) : x, least);
  return {parts.fraction, parts.exponent - (subnormal ? kFractionBits<T> : 0)};
}

/// Negates x if the top bit of `word` is set.
template <class T>
RESIDE_DEVICE T flip_sign(T x, u32 word) {
  return with_top(x, top(x) ^ (word & kSignBit));
}

/// x, or the limit with x's sign if x is beyond that. A NaN becomes the one NaN.
template <class T>
RESIDE_DEVICE T clamped(T x, T limit) {
  return magnitude(x) > limit ? copysign(limit, x) : with_one_nan(x);
}

/// with_one_nan for the result of arithmetic at run time, which on some devices has it already.
template <class T>
RESIDE_DEVICE T computed_with_one_nan(T x) {
  return kIsFloat<T> && arch::kFloatAddHasOneNan ? x : with_one_nan(x);
}

/// An odd function that is constant from `limit` on, from the `size` that it has for |x|.
template <class T, class Size>
RESIDE_DEVICE T saturating_odd(T x, T limit, Size size) {
  if constexpr (kIsFloat<T> && arch::kFloatAddHasOneNan) {
    const T near = clamped(x, limit);
    return flip_sign(size(magnitude(near)), top(near));
  }
  const T result = flip_sign(size(magnitude(x) < limit ? magnitude(x) : limit), top(x));
  return is_nan(x) ? not_a_number<T>() : result;
}

}  // namespace reside::detail::math
