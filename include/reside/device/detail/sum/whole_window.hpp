// All 32 words of a Window in one thread, for the terms that it adds for its whole warp.
#pragma once

#include <reside/device/detail/sum/sum_window.hpp>

namespace reside::detail {

/// It joins the node's sum as one more warp would. The halves have room for twice the most warps.
class LeadersWindow {
 public:
  RESIDE_DEVICE void add(u32 sum, double value) {
    if (RESIDE_UNLIKELY(local_ == nullptr)) open();
    const Unpacked number(value);
    const u32 above = number.position - local_->windows[sum] * kDigitBits;
    if (RESIDE_UNLIKELY(above > kRoom || !number.finite || number.mantissa == 0))
      return add_any(sum, value);
    i64* const words = words_ + usize{sum} * kSumWords;
    i64* const digits = words + above / kDigitBits;
    const auto mantissa = static_cast<i64>(number.negative ? -number.mantissa : number.mantissa);
    const i64 upper = mantissa >> (kDigitBits - above % kDigitBits);
    digits[0] += static_cast<u32>(mantissa) << above % kDigitBits;
    digits[1] += static_cast<u32>(upper);
    digits[2] += upper >> kDigitBits;
    words[kWindowDigits] |= kNotMinusZero;
  }

  /// Before the barrier that follows `deposit_window`.
  RESIDE_DEVICE void deposit() const {
    for (u32 lane = 0; local_ != nullptr && lane < kLanes; ++lane)
      deposit_word(*local_, words_[lane], carried_part(words_[(lane - 1) % kLanes]), lane);
  }

 private:
  RESIDE_DEVICE void open() {
    local_ = &sum_local();
    for (i64& word : words_) word = 0;
  }

  RESIDE_DEVICE void add_any(u32 sum, double value) {
    const Unpacked number(value);
    const u32 first = local_->windows[sum];
    const auto [spills, status] = Fit(number, first);
    i64* const words = words_ + usize{sum} * kSumWords;
    words[kWindowDigits] |= status;
    for (u32 word = 0; number.mantissa != 0 && word < kWindowDigits; ++word) {
      if (spills) spill(value, sum * kSumWords + word);
      if (!spills) words[word] += number.digit(first + word);
    }
  }

  SumLocal* local_ = nullptr;  ///< Null until the first term.
  i64 words_[kLanes];
};

struct NoWindow {
  RESIDE_DEVICE void deposit() const {}
};

using WholeWindow = Choose<arch::kLanesTakeTurns, LeadersWindow, NoWindow>::Type;

}  // namespace reside::detail
