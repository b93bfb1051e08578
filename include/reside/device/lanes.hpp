// A value in each of a warp's 32 lanes. docs/reference/whole-warp.md is the reference.
#pragma once

#include <reside/device/arch/lanes.hpp>

#ifdef RESIDE_LANES_IN_VECTORS
#include <reside/device/detail/lanes/vector_warp.hpp>
#else
#include <reside/device/detail/lanes/own_lane.hpp>
#endif

namespace reside {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define RESIDE_LANES_OPERATOR(op, allowed, message)                                                \
  friend RESIDE_LANEWISE Lanes operator op(const Lanes& a, const Lanes& b) {                       \
    static_assert(allowed, message);                                                               \
    return Lanes(detail::lanes::combine(a.pack_, b.pack_, [](auto x, auto y) { return x op y; })); \
  }                                                                                                \
  RESIDE_LANEWISE Lanes& operator op## = (const Lanes& other) { return *this = *this op other; }

#define RESIDE_LANES_ARITHMETIC(op) \
  RESIDE_LANES_OPERATOR(op, kNumber, "arithmetic takes floats, and 32- and 64-bit integers")
#define RESIDE_LANES_INTEGER(op) \
  RESIDE_LANES_OPERATOR(op, kInteger, "this operator takes 32- and 64-bit integers")
#define RESIDE_LANES_LOGIC(op)                 \
  RESIDE_LANES_OPERATOR(op, kInteger || kMask, \
                        "this operator takes masks, and 32- and 64-bit integers")

#define RESIDE_LANES_COMPARISON(op)                                                               \
  friend RESIDE_LANEWISE Lanes<bool> operator op(const Lanes& a, const Lanes& b) {                \
    static_assert(kNumber, "a comparison takes floats, and 32- and 64-bit integers");             \
    return mask(detail::lanes::compare(a.pack_, b.pack_, [](auto x, auto y) { return x op y; })); \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// One register on a GPU, and vectors on the CPU. Each operation gives every lane the bits that the
/// same operation on a T would. Only code in `whole_warp` can fill or read one, but it may be kept
/// from one region to the next. A Lanes<bool> is a mask, and no condition for an `if`.
template <class T>
class Lanes {
  using Pack = detail::lanes::Pack<T>;
  static constexpr bool kNumber = detail::lanes::kNumber<T>;
  static constexpr bool kInteger = kNumber && detail::kInteger<T>;
  static constexpr bool kMask = detail::kSame<T, bool>;

 public:
  Lanes() = default;

  /// Callers: all 32 lanes, with the same value.
  // NOLINTNEXTLINE(google-explicit-constructor)
  RESIDE_LANEWISE Lanes(T value, Site site = Site())
      : pack_(detail::lanes::splat(detail::lanes::uniform(value, site))) {}

  /// A static_cast in each lane.
  template <class Other>
  RESIDE_LANEWISE explicit Lanes(const Lanes<Other>& other)
      : pack_(detail::lanes::convert<T>(other.pack_)) {}

  RESIDE_LANES_ARITHMETIC(+)
  RESIDE_LANES_ARITHMETIC(-)
  RESIDE_LANES_ARITHMETIC(*)
  RESIDE_LANES_ARITHMETIC(/)
  RESIDE_LANES_INTEGER(%)
  RESIDE_LANES_INTEGER(<<)
  RESIDE_LANES_INTEGER(>>)
  RESIDE_LANES_LOGIC(&)
  RESIDE_LANES_LOGIC(|)
  RESIDE_LANES_LOGIC(^)
  RESIDE_LANES_COMPARISON(==)
  RESIDE_LANES_COMPARISON(!=)
  RESIDE_LANES_COMPARISON(<)
  RESIDE_LANES_COMPARISON(<=)
  RESIDE_LANES_COMPARISON(>)
  RESIDE_LANES_COMPARISON(>=)

  RESIDE_LANEWISE Lanes operator-() const {
    static_assert(kNumber, "arithmetic takes floats, and 32- and 64-bit integers");
    return Lanes(detail::lanes::combine(pack_, pack_, [](auto x, auto /*same*/) { return -x; }));
  }

  RESIDE_LANEWISE Lanes operator~() const {
    static_assert(kInteger, "this operator takes 32- and 64-bit integers");
    return Lanes(detail::lanes::combine(pack_, pack_, [](auto x, auto /*same*/) { return ~x; }));
  }

  RESIDE_LANEWISE Lanes operator!() const {
    static_assert(kMask, "this operator takes a mask");
    return *this ^ Lanes(detail::lanes::splat(true));
  }

  friend RESIDE_LANEWISE Lanes fma(const Lanes& a, const Lanes& b, const Lanes& c) {
    static_assert(detail::kFloat<T>, "fma takes floats");
    return Lanes(detail::lanes::fused(a.pack_, b.pack_, c.pack_));
  }

  /// `mask ? a : b` in each lane.
  friend RESIDE_LANEWISE Lanes select(const Lanes<bool>& mask, const Lanes& a, const Lanes& b) {
    return Lanes(detail::lanes::choose(pack_of(mask), a.pack_, b.pack_));
  }

 private:
  template <class Other>
  friend class Lanes;
  friend class WholeWarp;

  RESIDE_LANEWISE explicit Lanes(const Pack& pack) : pack_(pack) {}

  // The operators are friends of this class alone.
  template <class Truths>
  static RESIDE_LANEWISE Lanes<bool> mask(Truths truths) {
    return Lanes<bool>(truths);
  }
  template <class Mask>
  static RESIDE_LANEWISE auto pack_of(const Mask& mask) {
    return mask.pack_;
  }

  Pack pack_;
};

namespace detail {

template <class T>
inline constexpr bool kHasLanes = false;
template <class T>
inline constexpr bool kHasLanes<Lanes<T>> = true;
template <class T, unsigned N>
inline constexpr bool kHasLanes<Array<T, N>> = kHasLanes<T>;

}  // namespace detail

#undef RESIDE_LANES_OPERATOR
#undef RESIDE_LANES_ARITHMETIC
#undef RESIDE_LANES_INTEGER
#undef RESIDE_LANES_LOGIC
#undef RESIDE_LANES_COMPARISON

}  // namespace reside
