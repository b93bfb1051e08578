// The loops that both sides of a row run. They differ only in the primitive that is passed in.
// Each step depends on the one before, and no loop settles to a fixed value.
#pragma once

#include <reside/device/arch/arch.hpp>

#include "sides.hpp"

namespace bench {

using reside::detail::bit_cast;

struct Thread {
  unsigned index;
  unsigned count;
  const unsigned* input;  ///< Two words for each thread.
  unsigned* output;       ///< One word for each thread.
  unsigned* work;         ///< Zeros.
  unsigned steps;

  RESIDE_DEVICE float real(unsigned which) const {
    return bit_cast<float>(input[2 * index + which]);
  }

  /// A thread of a distant node.
  RESIDE_DEVICE unsigned source() const { return (index + count / 2 + kExchangeOffset) % count; }
};

/// Each step, every thread writes a word, and after the barrier reads one from a distant node.
template <class Sync>
RESIDE_DEVICE void exchange_loop(Thread self, Sync sync) {
  const unsigned source = self.source();
  unsigned value = self.input[2 * self.index];
  for (unsigned step = 0; step < self.steps; ++step) {
    unsigned* words = self.work + step % 2 * self.count;
    words[self.index] = value;
    sync();
    value = words[source] + 1;
  }
  self.output[self.index] = value;
}

/// The inputs are small whole numbers, so that every order of addition gives the same result.
template <class T, class Sum>
RESIDE_DEVICE void sum_loop(Thread self, Sum sum) {
  const T weight = self.real(0);
  const T offset = self.real(1);
  T total = 0;
  for (unsigned step = 0; step < self.steps; ++step) total = sum(fma(total, weight, offset), step);
  self.output[self.index] = bit_cast<unsigned>(static_cast<float>(total));
}

/// Both of the loops above in one, with the sum in the barrier's place.
template <class Sum>
RESIDE_DEVICE void publishing_sum_loop(Thread self, Sum sum) {
  const unsigned source = self.source();
  const float weight = self.real(0);
  const float offset = self.real(1);
  unsigned value = self.input[2 * self.index + 1] + self.index;
  float total = 0;
  for (unsigned step = 0; step < self.steps; ++step) {
    unsigned* words = self.work + step % 2 * self.count;
    words[self.index] = value;
    total = sum(fmaf(total, weight, offset), step);
    value = words[source] + 1;
  }
  self.output[self.index] = value + bit_cast<unsigned>(total);
}

template <class Scan>
RESIDE_DEVICE void scan_loop(Thread self, Scan scan) {
  const float offset = self.real(1);
  float prefix = 0;
  for (unsigned step = 0; step < self.steps; ++step) {
    prefix =
        scan(bit_cast<float>((bit_cast<unsigned>(prefix) & kScanBitsKept) | kScanExponent) + offset,
             step);
  }
  self.output[self.index] = bit_cast<unsigned>(prefix);
}

/// `trade(value, step)` returns the sum of the values of this thread's two neighbours in a ring of
/// nodes.
template <class Trade>
RESIDE_DEVICE void neighbour_loop(Thread self, Trade trade) {
  const float source = self.real(1);
  float value = self.real(0);
  for (unsigned step = 0; step < self.steps; ++step) value = fmaf(0.5F, trade(value, step), source);
  self.output[self.index] = bit_cast<unsigned>(value);
}

/// `locked(section)` runs the section under the lock. A lock that lets two in loses an addition.
template <unsigned Gap, class Locked>
RESIDE_DEVICE void mutex_loop(Thread self, Locked locked) {
  const unsigned amount = self.input[2 * self.index];
  for (unsigned step = 0; step < self.steps; ++step) {
    locked([&] { self.output[0] += amount; });
    if constexpr (Gap != 0) reside::detail::arch::delay(Gap);
  }
}

}  // namespace bench
