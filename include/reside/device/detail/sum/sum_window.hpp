// A warp's exact running sums. Each sum has eight lanes: seven hold a window of its digits, and the
// last its status. A value outside the window spills to device memory, where all digits have room.
#pragma once

#include <reside/device/detail/sum/digits.hpp>
#include <reside/device/detail/sync/counter_barrier.hpp>
#include <reside/device/warp.hpp>

namespace reside::detail {

constexpr u32 kWindowDigits = kSumWords - 1;
constexpr u32 kCountBits = 13;  ///< Enough to count kMaxNodes.
constexpr i64 kCountMask = (1 << kCountBits) - 1;

/// The status is three counts. It is 0 for a sum of nothing, which is +0.0.
constexpr i64 kSpilled = 1;
constexpr i64 kMinusZero = kSpilled << kCountBits;
constexpr i64 kNotMinusZero = kMinusZero << kCountBits;

RESIDE_DEVICE bool only_minus_zeros(i64 status) { return (status != 0) & (status < kNotMinusZero); }

/// Where a window starts, to suit sums whose highest digit is `top`.
RESIDE_DEVICE constexpr u32 window_below(u32 top) { return top > 4 ? top - 4 : 0; }

/// A node's share of the sums' state. Every node holds the same history and windows.
struct SumLocal {
  SumState* state;
  Alternating<SumSectors>::Page* sets;
  SumHistory history;
  u32 windows[kMaxSums];
  u32 cluster_trips;  ///< The trips of this launch through a cluster's shared memory.
  bool used;
  u32 halves[2][kLanes];  ///< Where a node's warps add up their windows.
  u64 results[kLanes];
  i64 digits[kSumDigits];
};

RESIDE_DEVICE SumLocal& sum_local() { return arch::node_local<SumLocal, kSumLocal>(); }

RESIDE_COLD void spill(double value, u32 lane) {
  const SumLocal& local = sum_local();
  SumSpill& out = local.state->spills[local.history.spills % 2][lane / kSumWords];
  const Unpacked number(value);
  const u32 word = lane % kSumWords;
  if (number.finite) {
    const u32 index = number.position / kDigitBits + word;
    if (word < 3)
      atomic<kAdd, kRelaxed, Scope::device>(&out.digits[index],
                                            static_cast<u64>(number.digit(index)));
  } else if (word == 0) {
    const bool infinite = number.mantissa == u64{1} << 52;
    atomic<kAdd, kRelaxed, Scope::device>(
        infinite ? &out.infinities[number.negative ? 1 : 0] : &out.nans, u64{1});
  }
}

/// Moves each window digit's excess up into the next, to leave room for adding up all warps.
/// The highest digit keeps its excess, for which `Window::add` leaves room.
RESIDE_DEVICE i64 carry_once(i64 digit, i32 from_below, u32 lane) {
  const u32 word = lane % kSumWords;
  if (word == kWindowDigits) return digit;
  return (word == kWindowDigits - 1 ? digit : kept_part(digit)) + (word == 0 ? 0 : from_below);
}

/// The item of the sum to which `lane` belongs.
template <class T, u32 N>
RESIDE_DEVICE T own_item(Array<T, N> values, u32 lane) {
  static_assert(N <= kMaxSums, "at most 4 sums can share a trip");
  T own = values[0];
  RESIDE_UNROLL
  for (u32 i = 1; i < N; ++i) own = lane / kSumWords == i ? values[i] : own;
  return own;
}

/// How many bits above a window's start a mantissa may begin.
constexpr u32 kRoom = kWindowDigits * kDigitBits - kCountBits - kMantissaBits;

/// How a number fits the window that starts at digit `first`.
struct Fit {
  RESIDE_DEVICE Fit(const Unpacked& number, u32 first) {
    const bool zero = number.mantissa == 0;
    const i32 above = static_cast<i32>(number.position - first * kDigitBits);
    const i32 spare = static_cast<i32>(arch::trailing_zeros(number.mantissa | u64{1} << 63));
    spills = (!zero) & (!number.finite | (above > static_cast<i32>(kRoom)) | (above + spare < 0));
    status = (spills ? kSpilled : 0) | ((zero & number.negative) ? kMinusZero : kNotMinusZero);
  }

  bool spills;
  i64 status;
};

/// One lane's word of N sums.
template <u32 N>
class Window {
 public:
  RESIDE_DEVICE Window(const SumLocal& local, u32 lane)
      : lane_(lane), first_(local.windows[lane / kSumWords]) {}

  RESIDE_DEVICE u32 first_digit() const { return first_; }
  RESIDE_DEVICE i64 word() const { return word_; }

  /// Callers: every lane, with the same values.
  template <class T>
  RESIDE_DEVICE void add(Array<T, N> values) {
    add_own(own_item(values, lane_));
  }

  /// Adds the warp's sum of each item. Callers: every lane.
  template <class T>
  RESIDE_DEVICE void add_lanes(Array<T, N> terms) {
    static_assert(N <= kMaxSums, "at most 4 sums can share a trip");
    if constexpr (arch::kLanesTakeTurns) return add(butterfly(terms, Sum{}, lane_, kLanes / 2));
    // The first two steps leave each sum in its own eight lanes.
    const T even = split_step(terms[0], terms[N > 2 ? 2 : 0], lane_, 2 * kSumWords);
    T odd = even;
    if constexpr (N > 1) odd = split_step(terms[1], terms[N > 3 ? 3 : 1], lane_, 2 * kSumWords);
    add_own(butterfly(split_step(even, odd, lane_, kSumWords), Sum{}, lane_, kSumWords / 2));
  }

 private:
  RESIDE_DEVICE void add_own(double own) {
    const Unpacked number(own);
    const auto [spills, status] = Fit(number, first_);
    const i64 digit = number.digit(first_ + lane_ % kSumWords) & (spills ? 0 : -1);
    word_ = lane_ % kSumWords == kWindowDigits ? word_ | status : word_ + digit;
    if (RESIDE_UNLIKELY(spills & (lane_ < N * kSumWords))) spill(own, lane_);
  }

  u32 lane_;
  u32 first_;
  i64 word_ = 0;
};

/// Adding up a node's windows takes two 32-bit atomics a word: shared memory has no 64-bit one.
constexpr u32 kHalfBits = 26;

RESIDE_DEVICE void deposit_word(SumLocal& local, i64 word, i32 from_below, u32 lane) {
  word = carry_once(word, from_below, lane);
  auto& halves = local.halves;
  atomic<kAdd, kRelaxed, Scope::node>(&halves[0][lane],
                                      static_cast<u32>(word) & ((1U << kHalfBits) - 1));
  atomic<kAdd, kRelaxed, Scope::node>(&halves[1][lane], static_cast<u32>(word >> kHalfBits));
}

/// Callers: every lane of every warp, before a node barrier.
RESIDE_DEVICE void deposit_window(SumLocal& local, i64 word, u32 lane) {
  deposit_word(local, word, shuffle(carried_part(word), lane - 1), lane);
}

/// Callers: every lane of warp 0, after that barrier.
RESIDE_DEVICE i64 collect_windows(SumLocal& local, u32 lane) {
  auto& halves = local.halves;
  const i64 word = halves[0][lane] + static_cast<i32>(halves[1][lane]) * (i64{1} << kHalfBits);
  halves[0][lane] = halves[1][lane] = 0;
  if (lane % kSumWords != kWindowDigits) return word;
  return ((word & kCountMask) != 0 ? kSpilled : 0) | (word != 0 ? kMinusZero : 0) |
         (word >= kNotMinusZero ? kNotMinusZero : 0);
}

}  // namespace reside::detail
