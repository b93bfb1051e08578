// Small functions on 32- and 64-bit integers, signed or not, and swap.
#pragma once

#include <reside/device/arch/bits.hpp>

namespace reside {
namespace detail {

template <class T>
RESIDE_DEVICE Bits<T> integer_bits(T value) {
  static_assert(kInteger<T> && sizeof(T) >= 4, "this function takes a 32- or 64-bit integer");
  return static_cast<Bits<T>>(value);
}

}  // namespace detail

template <class T>
RESIDE_DEVICE int popcount(T value) {
  return detail::arch::count_ones(detail::integer_bits(value));
}

/// For 0, this and trailing_zeros give the width of T.
template <class T>
RESIDE_DEVICE int leading_zeros(T value) {
  return detail::arch::count_leading_zeros(detail::integer_bits(value));
}

template <class T>
RESIDE_DEVICE int trailing_zeros(T value) {
  const auto bits = detail::integer_bits(value);
  return popcount(~bits & (bits - 1));
}

/// The upper half of the whole product, in the type that `a * b` has.
template <class A, class B>
RESIDE_DEVICE auto multiply_high(A a, B b) {
  using namespace detail;
  using T = decltype(a * b);
  const auto x = integer_bits<T>(a);
  const auto y = integer_bits<T>(b);
  if constexpr (sizeof(T) == 4) {
    using Wide = typename Choose<kSigned<T>, i64, u64>::Type;
    return static_cast<T>(Wide{static_cast<T>(x)} * static_cast<T>(y) >> 32);
  } else {
    // Without its sign, a negative factor counts as 2^64 more.
    const u64 excess = kSigned<T> ? (x >> 63) * y + (y >> 63) * x : 0;
    return static_cast<T>(arch::multiply_high(x, y) - excess);
  }
}

/// With two type parameters, it gives way to a program's own swap, and to the standard library's.
template <class A, class B>
RESIDE_DEVICE constexpr void swap(A& a, B& b) {
  static_assert(detail::kSame<A, B>, "swap takes two of one type");
  A held = static_cast<A&&>(a);
  a = static_cast<A&&>(b);
  b = static_cast<A&&>(held);
}

}  // namespace reside
