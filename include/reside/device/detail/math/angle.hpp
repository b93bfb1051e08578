// Reduces the argument of sin, cos and tan by multiples of pi / 2.
#pragma once

#include <reside/device/detail/math/pieces.hpp>

namespace reside::detail::math {

/// quadrant * pi / 2 + rest. Only the quadrant's low two bits count.
template <class T>
struct Angle {
  Pair<T> rest;
  u32 quadrant;
};

/// Cody and Waite's reduction, with pi / 2 in three parts.
template <class T>
RESIDE_DEVICE Angle<T> reduce_moderate(T x) {
  const Whole<T> n = nearest_whole(x, kTwoOverPi<T>);
  const T exact = fma(n.value, -kHalfPi<T>, x);
  const T rest = exact - n.value * kHalfPiLow<T>;
  const T lost = fma(n.value, -kHalfPiLow<T>, exact - rest);
  return {{rest, fma(n.value, -kHalfPiLowest<T>, lost)}, n.bits};
}

/// The 64 bits that begin `shift` bits into `high`.
RESIDE_DEVICE u64 bits_across(u64 high, u64 low, u32 shift) {
  return high << shift | low >> 1 >> (63 - shift);
}

/// Payne and Hanek's, in integers, for a finite x of 2 or more. Only 192 bits of 2 / pi matter:
/// earlier ones add whole turns, and no double is within 2^-62 of a multiple of pi / 2.
template <class T>
RESIDE_DEVICE Angle<T> reduce_huge(T x) {
  const u64 digits = u64{bit_cast<Bits<T>>(x)} << (63 - kFractionBits<T>) | u64{1} << 63;
  const u32 start = (top(x) >> kExponentShift<T>)-kBias<T> - 1;
  const auto window = [&](u32 i) {
    return bits_across(two_over_pi_word(start / 64 + i), two_over_pi_word(start / 64 + i + 1),
                       start % 64);
  };
  const u64 carried = arch::multiply_high(digits, window(2));
  const u64 low = digits * window(1) + carried;
  const u64 high =
      digits * window(0) + arch::multiply_high(digits, window(1)) + (low < carried ? 1 : 0);

  // Two bits are the quadrant. From half of one on, the rest counts back from the next.
  const u64 backward = 0 - (high >> 61 & 1);
  const u64 first = bits_across(high, low, 2) ^ backward;
  const u64 second = low << 2 ^ backward;
  const u32 zeros = first >> 32 != 0 ? arch::leading_zeros(static_cast<u32>(first >> 32))
                                     : 32 + arch::leading_zeros(static_cast<u32>(first));
  constexpr u64 kHalfPiDigits =
      static_cast<u64>(kHalfPi<double> * 0x1p62) + static_cast<u64>(kHalfPiLow<double> * 0x1p62);
  const auto rest =
      static_cast<i64>(arch::multiply_high(bits_across(first, second, zeros), kHalfPiDigits));
  const auto leading = static_cast<T>(rest);
  const T scale =
      flip_sign(power_of_two<T>(-62 - static_cast<i32>(zeros)), static_cast<u32>(backward));
  return {{leading * scale, static_cast<T>(rest - static_cast<i64>(leading)) * scale},
          static_cast<u32>((high >> 62) - backward)};
}

/// Gives `function` the angle |x|, if x is finite.
template <class T, class Function>
RESIDE_DEVICE T with_angle(T x, Function function) {
  constexpr T kHuge = kIsFloat<T> ? 0x1p17 : 0x1p31;
  if (RESIDE_UNLIKELY(!(magnitude(x) < kHuge)))
    return is_finite(x) ? function(reduce_huge(fabs(x))) : not_a_number<T>();
  return function(reduce_moderate(magnitude(x)));
}

}  // namespace reside::detail::math
