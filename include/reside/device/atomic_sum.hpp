// Sums of floats that any threads add to, with a result that doesn't depend on their order.
#pragma once

#include <reside/device/atomic_ref.hpp>
#include <reside/device/detail/sum/digits.hpp>
#include <reside/device/grid.hpp>

namespace reside {

/// The exact sum of fewer than 2^31 floats or doubles of any size, as integer digits. It is valid
/// as zeros, wherever an AtomicRef's integer may lie.
/// Callers: any threads may `add` at the same time.
/// Ordering: none, so a barrier must stand between an `add` and `value` or `clear`.
template <class T>
class AtomicSum {
  static_assert(detail::kFloat<T>, "integer sums are exact anyway: use AtomicRef");

 public:
  RESIDE_DEVICE void add(T term, Site site = Site()) {
    using namespace detail;
    const Unpacked number(term);
    if (RESIDE_UNLIKELY(!number.finite)) {
      const u64 seen = is_nan(term) ? kBothInfinities : number.negative ? kBelow : kAbove;
      AtomicRef<u64>(relaxed, infinities_, site).fetch_or(seen);
      return;
    }
    RESIDE_UNROLL
    for (u32 i = 0; i < 3; ++i) {
      const u32 index = number.position / kDigitBits + i;
      add_digit(index - kFirstDigit, number.digit(index), site);
    }
  }

  /// Adds all the terms of `part`, such as a node's own sum in shared memory.
  RESIDE_DEVICE void add(const AtomicSum& part, Site site = Site()) {
    using namespace detail;
    for (u32 i = 0; i < kDigits; ++i) add_digit(i, part.digits_[i], site);
    if (part.infinities_ != 0)
      AtomicRef<u64>(relaxed, infinities_, site).fetch_or(part.infinities_);
  }

  /// Rounded once, to the nearest. A zero is +0.0. A NaN, or infinities of both signs, give NaN.
  RESIDE_DEVICE T value() const {
    using namespace detail;
    if (infinities_ == kBothInfinities) return one_nan<T>();
    if (infinities_ != 0) return infinities_ == kAbove ? Min::identity(T{}) : Max::identity(T{});
    i64 digits[kDigits + 2];  // With room for the carries.
    for (u32 i = 0; i < kDigits + 2; ++i) digits[i] = i < kDigits ? digits_[i] : 0;
    LeadingDigits<T> number = leading_digits<T>(digits, kDigits + 2);
    number.index += kFirstDigit;
    return round_digits(number);
  }

  RESIDE_DEVICE void clear() { *this = AtomicSum{}; }

 private:
  /// The digits that the bits of a T can fall into.
  static constexpr unsigned kFirstDigit = sizeof(T) == 4 ? 28 : 0;
  static constexpr unsigned kDigits = sizeof(T) == 4 ? 10 : 66;

  static constexpr detail::u64 kAbove = 1;
  static constexpr detail::u64 kBelow = 2;
  static constexpr detail::u64 kBothInfinities = kAbove | kBelow;

  RESIDE_DEVICE void add_digit(unsigned index, detail::i64 digit, Site site) {
    if (digit != 0) AtomicRef<detail::i64>(relaxed, digits_[index], site).fetch_add(digit);
  }

  detail::i64 digits_[kDigits];
  detail::u64 infinities_;
};

/// Adds each terms[i] to out[indices[i]], exactly, and rounds each element of `out` once. `room`
/// has a sum for each of those, in device memory, and need not be cleared.
/// It is a grid collective, and sees what any thread wrote before it.
template <class T, class Integer, class Term>
RESIDE_DEVICE void scatter_add(Grid& grid, Span<T> out, Span<Integer> indices, Span<Term> terms,
                               Span<AtomicSum<T>> room, Site site = Site()) {
  using namespace detail;
  static_assert(kSame<Operand<Term>, T>, "the terms must have the type of the result");
  constexpr usize kTooMany = (usize{1} << 31) - 1;
  if (terms.size() >= kTooMany) fail(Cause::bad_argument, site, terms.size(), kTooMany);
  // The longer of the two is then an index outside the other.
  const usize count = indices.size() > terms.size() ? indices.size() : terms.size();
  room = room.subspan(0, out.size(), site);
  grid.sync(site);
  for (const usize i : grid.range(out.size())) {
    room[{i, site}].clear();
    room[{i, site}].add(out[{i, site}], site);
  }
  grid.sync(site);
  for (const usize i : grid.range(count))
    room[{indices[{i, site}], site}].add(terms[{i, site}], site);
  grid.sync(site);
  for (const usize i : grid.range(out.size())) out[{i, site}] = room[{i, site}].value();
  grid.sync(site);
}

}  // namespace reside
