// The operators that collectives know, with the same bits on every device.
#pragma once

#include <reside/device/arch.hpp>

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

template <class T>
RESIDE_DEVICE T highest() {
  return bit_cast<T>(static_cast<Bits<T>>(kUnsigned<T> ? ~Bits<T>{0} : ~kSignBit<T>));
}

/// The one NaN that sums return: every bit set but the sign.
template <class T>
RESIDE_DEVICE T sum_nan() {
  return highest<T>();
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

struct Least {
  template <class T>
  static RESIDE_DEVICE T combine(T a, T b) {
    return order_key(b) < order_key(a) ? b : a;
  }
  template <class T>
  static RESIDE_DEVICE T neutral() {
    return highest<T>();
  }
};

struct Greatest {
  template <class T>
  static RESIDE_DEVICE T combine(T a, T b) {
    return order_key(b) > order_key(a) ? b : a;
  }
  template <class T>
  static RESIDE_DEVICE T neutral() {
    return bit_cast<T>(kFloat<T> ? ~Bits<T>{0} : ~bit_cast<Bits<T>>(highest<T>()));
  }
};

}  // namespace detail

/// Integer sums wrap. The identity of floats is -0.0.
struct Sum : detail::ItemWise<detail::Add> {};
/// Min and Max put floats in IEEE total order, and return an input unchanged.
struct Min : detail::ItemWise<detail::Least> {};
struct Max : detail::ItemWise<detail::Greatest> {};

namespace detail {

/// Gives a sum that is NaN its one bit pattern. `Added` says that an addition produced the value.
template <class Op, bool Added, class T>
RESIDE_DEVICE T settle(T value) {
  if constexpr (kSame<Op, Sum> && kFloat<T> &&
                !(Added && kSame<T, float> && arch::kFloatAddHasOneNan)) {
    // NOLINTNEXTLINE(misc-redundant-expression): it tests for NaN.
    return value == value ? value : sum_nan<T>();
  } else {
    return value;
  }
}

template <class Op, bool Added, class T, unsigned N>
RESIDE_DEVICE Array<T, N> settle(Array<T, N> values) {
  RESIDE_UNROLL
  for (unsigned i = 0; i < N; ++i) values[i] = settle<Op, Added>(values[i]);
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
  /// For Sum, Min and Max, which know their identity.
  template <class T, class Op>
  RESIDE_DEVICE T exclusive_scan(T value, Op op, Site site = Site()) {
    return scope().exclusive_scan(value, op, Op::identity(value), site);
  }

 private:
  NamedCollectives() = default;
  friend Scope;
  RESIDE_DEVICE Scope& scope() { return static_cast<Scope&>(*this); }
};

}  // namespace detail
}  // namespace reside
