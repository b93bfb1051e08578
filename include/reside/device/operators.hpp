// The operators that collectives know, with the same bits on every device.
#pragma once

#include <reside/device/arch/arch.hpp>

namespace reside {
namespace detail {

template <class T>
inline constexpr Bits<T> kSignBit = static_cast<Bits<T>>(Bits<T>{1} << (8 * sizeof(T) - 1));

/// Maps a value to an unsigned integer in the same order; for floats, IEEE total order.
template <class T>
RESIDE_DEVICE Bits<T> order_key(T value) {
  const auto bits = bit_cast<Bits<T>>(value);
  if constexpr (kFloat<T>) {
    return (bits & kSignBit<T>) != 0 ? ~bits : bits | kSignBit<T>;
  } else {
    return kSigned<T> ? bits ^ kSignBit<T> : bits;
  }
}

/// The one NaN that collectives return: every bit set but the sign.
template <class T>
RESIDE_DEVICE T one_nan() {
  return bit_cast<T>(static_cast<Bits<T>>(~kSignBit<T>));
}

template <class T>
RESIDE_DEVICE bool is_nan(T value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

/// Applies Op::combine to numbers, and to Arrays item by item.
template <class Op>
struct ItemWise {
  template <class T>
  RESIDE_DEVICE T operator()(T a, T b) const {
    static_assert(kFloat<T> || (kInteger<T> && sizeof(T) >= 4),
                  "sum, min and max take 32- and 64-bit integers and floats");
    return Op::combine(a, b);
  }

  template <class T, unsigned N>
  RESIDE_DEVICE Array<T, N> operator()(Array<T, N> a, Array<T, N> b) const {
    RESIDE_UNROLL
    for (unsigned i = 0; i < N; ++i) a[i] = (*this)(a[i], b[i]);
    return a;
  }

  template <class T>
  static RESIDE_DEVICE T identity(T /*like*/) {
    return Op::template neutral<T>();
  }

  template <class T, unsigned N>
  static RESIDE_DEVICE Array<T, N> identity(Array<T, N> like) {
    RESIDE_UNROLL
    for (unsigned i = 0; i < N; ++i) like[i] = identity(like[i]);
    return like;
  }
};

struct Add {
  template <class T>
  static RESIDE_DEVICE T combine(T a, T b) {
    if constexpr (kFloat<T>) {
      return a + b;
    } else {
      return static_cast<T>(static_cast<Bits<T>>(a) + static_cast<Bits<T>>(b));
    }
  }
  template <class T>
  static RESIDE_DEVICE T neutral() {
    return bit_cast<T>(kFloat<T> ? kSignBit<T> : Bits<T>{0});
  }
};

/// The greater of two values, or else the lesser.
template <bool Greater>
struct Extreme {
  template <class T>
  static RESIDE_DEVICE T in_total_order(T a, T b) {
    return (Greater ? order_key(b) > order_key(a) : order_key(b) < order_key(a)) ? b : a;
  }
  template <class T>
  static RESIDE_DEVICE T combine(T a, T b) {
    if constexpr (kFloat<T>) {
      return is_nan(a) || is_nan(b) ? one_nan<T>() : in_total_order(a, b);
    } else {
      return in_total_order(a, b);
    }
  }
  template <class T>
  static RESIDE_DEVICE T neutral() {
    if constexpr (kFloat<T>) {
      const auto infinity = static_cast<T>(bit_cast<float>(0x7f800000U));
      return Greater ? -infinity : infinity;
    } else {
      const Bits<T> lowest = kSigned<T> ? kSignBit<T> : 0;
      return static_cast<T>(Greater ? lowest : ~lowest);
    }
  }
};

}  // namespace detail

/// Integer sums wrap. The identity of floats is -0.0, but a sum of nothing is +0.0.
struct Sum : detail::ItemWise<detail::Add> {};
/// For Min and Max, -0.0 is below +0.0, and any NaN makes the result NaN.
struct Min : detail::ItemWise<detail::Extreme<false>> {};
struct Max : detail::ItemWise<detail::Extreme<true>> {};

namespace detail {

/// Gives a NaN of Sum, Min or Max its one bit pattern. `Combined` says that the value is a result
/// of the operator, and not an input that was only moved.
template <class Op, bool Combined, class T>
RESIDE_DEVICE T settle(T value) {
  constexpr bool kSettled =
      Combined && (!kSame<Op, Sum> || (kSame<T, float> && arch::kFloatAddHasOneNan));
  if constexpr (kOneOf<Op, Sum, Min, Max> && kFloat<T> && !kSettled) {
    return is_nan(value) ? one_nan<T>() : value;
  } else {
    return value;
  }
}

template <class Op, bool Combined, class T, unsigned N>
RESIDE_DEVICE Array<T, N> settle(Array<T, N> values) {
  RESIDE_UNROLL
  for (unsigned i = 0; i < N; ++i) values[i] = settle<Op, Combined>(values[i]);
  return values;
}

/// The named forms of a scope's reduce, inclusive_scan and three-argument exclusive scan.
template <class Scope>
class NamedCollectives {
 public:
  template <class T>
  RESIDE_DEVICE T sum(T value, Site site = Site()) {
    return scope().reduce(value, Sum{}, site);
  }
  template <class T>
  RESIDE_DEVICE T min(T value, Site site = Site()) {
    return scope().reduce(value, Min{}, site);
  }
  template <class T>
  RESIDE_DEVICE T max(T value, Site site = Site()) {
    return scope().reduce(value, Max{}, site);
  }
  template <class T>
  RESIDE_DEVICE T inclusive_sum(T value, Site site = Site()) {
    return scope().inclusive_scan(value, Sum{}, site);
  }
  template <class T>
  RESIDE_DEVICE T exclusive_sum(T value, Site site = Site()) {
    return exclusive_scan(value, Sum{}, site);
  }
  /// For Sum, Min and Max. The first thread takes 0, the highest value or the lowest.
  template <class T, class Op>
  RESIDE_DEVICE T exclusive_scan(T value, Op op, Site site = Site()) {
    return scope().exclusive_scan(value, op, kSame<Op, Sum> ? T{} : Op::identity(value), site);
  }

 private:
  NamedCollectives() = default;
  friend Scope;
  RESIDE_DEVICE Scope& scope() { return static_cast<Scope&>(*this); }
};

}  // namespace detail
}  // namespace reside
