#include "ranks/long_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace reside::detail {
namespace {

constexpr int kBits = 32;
constexpr int kLeastExponent = -1074;

}  // namespace

void LongSum::add(const UnroundedSum& grids) {
  // The last word is three counts, of spills, of minus zeros and of other terms.
  constexpr int kStatusBits = 13;
  const auto status = [&](int field) {
    return grids.words[kSumWords - 1] >> (field * kStatusBits) & ((1 << kStatusBits) - 1);
  };
  if (status(0) != 0) {
    for (u32 k = 0; k < kSumDigits; ++k) digits[k] += static_cast<i64>(grids.spills.digits[k]);
    carry();
    nans += grids.spills.nans != 0 ? 1 : 0;
    for (u32 k = 0; k < 2; ++k) infinities[k] += grids.spills.infinities[k] != 0 ? 1 : 0;
  }
  for (u32 k = 0; k + 1 < kSumWords; ++k) digits.at(grids.window + k) += grids.words[k];
  minus_zeros += status(1);
  others += status(2);
}

void LongSum::add(double value) {
  ++(value == 0 && std::signbit(value) ? minus_zeros : others);
  if (std::isnan(value)) ++nans;
  if (std::isinf(value)) ++infinities[value < 0 ? 1 : 0];
  if (value == 0 || !std::isfinite(value)) return;
  const int exponent = std::max(std::ilogb(value) - 52, kLeastExponent);
  const int position = exponent - kLeastExponent;
  auto rest = static_cast<__int128_t>(std::ldexp(value, -exponent)) * (i64{1} << position % kBits);
  for (int k = 0; k < 3; ++k, rest >>= kBits)
    digits[position / kBits + k] += k < 2 ? static_cast<u32>(rest) : static_cast<i64>(rest);
}

void LongSum::carry() {
  for (u32 k = 0; k + 1 < kDigits; ++k) {
    digits[k + 1] += digits[k] >> kBits;
    digits[k] = static_cast<u32>(digits[k]);
  }
}

template <class T>
T LongSum::rounded() const {
  if (nans != 0 || (infinities[0] != 0 && infinities[1] != 0))
    return std::bit_cast<T>(static_cast<Bits<T>>(~Bits<T>{0} >> 1));
  if (infinities[0] != 0 || infinities[1] != 0) return infinities[0] != 0 ? INFINITY : -INFINITY;
  LongSum size = *this;
  size.carry();
  const bool negative = size.digits.back() < 0;
  for (i64& digit : size.digits) digit = negative ? -digit : digit;
  size.carry();
  int top = kDigits - 1;
  while (top >= 0 && size.digits[top] == 0) --top;
  if (top < 0) return minus_zeros != 0 && others == 0 ? -T{0} : T{0};
  // Three digits have over 64 bits, so what lies below them can only break a tie. A result too
  // small to be normal is exact, so scaling rounds nothing.
  const int lowest = std::max(top - 2, 0);
  __uint128_t leading = 0;
  for (int k = top; k >= lowest; --k) leading = leading << kBits | static_cast<u64>(size.digits[k]);
  const bool has_more = std::any_of(size.digits.begin(), size.digits.begin() + lowest,
                                    [](i64 digit) { return digit != 0; });
  const T result =
      std::ldexp(static_cast<T>(leading | (has_more ? 1 : 0)), lowest * kBits + kLeastExponent);
  return negative ? -result : result;
}

template float LongSum::rounded() const;
template double LongSum::rounded() const;

}  // namespace reside::detail
