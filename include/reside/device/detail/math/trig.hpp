// sin, cos and tan.
#pragma once

#include <reside/device/detail/math/angle.hpp>

namespace reside::detail::math {

/// The sine of an angle that is `ahead` quadrants further on.
template <class T>
RESIDE_DEVICE T sine(Angle<T> angle, u32 ahead) {
  const T r = angle.rest.high;
  const T z = r * r;
  const T sin_r = r + fma(r * z, sin_tail(z), angle.rest.low);
  const T cos_r = 1 + fma(r * T(-0.5), r, fma(z * z, cos_tail(z), -r * angle.rest.low));
  const u32 quadrant = angle.quadrant + ahead;
  return flip_sign(quadrant % 2 == 0 ? sin_r : cos_r, quadrant << 30);
}

template <class T>
RESIDE_DEVICE T sin(T x) {
  return with_angle(x, [x](Angle<T> angle) { return flip_sign(sine(angle, 0), top(x)); });
}

template <class T>
RESIDE_DEVICE T cos(T x) {
  return with_angle(x, [](Angle<T> angle) { return sine(angle, 1); });
}

template <class T>
RESIDE_DEVICE void sincos(T x, T* sin_x, T* cos_x) {
  *sin_x = sin(x);
  *cos_x = cos(x);
}

/// r / (r cot r), or in an odd quadrant the negative of its reciprocal. That series converges much
/// faster than the tangent's own.
template <class T>
RESIDE_DEVICE T tan(T x) {
  return with_angle(x, [x](Angle<T> angle) {
    const Pair<T> r = ordered_sum(angle.rest.high, angle.rest.low);
    const Pair<T> z = exact_product(r.high, r.high);
    const T tail = cot_tail(z.high);
    Pair<T> r_cot = add_product(T(1), z.high, tail);
    r_cot.low = fma(fma(2 * r.high, r.low, z.low), tail, r_cot.low);

    const bool odd = angle.quadrant % 2 != 0;
    const Pair<T> above = odd ? r_cot : r;
    const Pair<T> below = odd ? r : r_cot;
    const T inverse = arch::moderate_reciprocal(below.high);
    const T quotient = above.high * inverse;
    const T rest = fma(-quotient, below.low, fma(-quotient, below.high, above.high) + above.low);
    return flip_sign(fma(rest, inverse, quotient), top(x) ^ angle.quadrant << 31);
  });
}

}  // namespace reside::detail::math
