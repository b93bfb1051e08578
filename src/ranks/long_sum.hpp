// An exact sum of floats on the host, as integers that ranks can add in any order.
#pragma once

#include <array>
#include <reside/detail/abi/rank_mail.hpp>

namespace reside::detail {

/// Its digits are those of the device: 32 bits each, in units of 2^-1074.
struct LongSum {
  static constexpr u32 kDigits = kSumDigits + 2;

  void add(const UnroundedSum& grids);
  void add(double value);

  /// Leaves each digit but the last from 0 to below 2^32, so that those of all ranks can be added.
  void carry();

  /// To the nearest, ties to even, with the zeros, infinities and NaN of a grid's sum.
  template <class T>
  T rounded() const;

  std::array<i64, kDigits> digits{};
  i64 nans = 0;
  std::array<i64, 2> infinities{};
  i64 minus_zeros = 0;  ///< Not 0 if there was such a term, like the next.
  i64 others = 0;
};

}  // namespace reside::detail
