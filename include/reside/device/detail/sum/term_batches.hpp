// Going through the terms of a sum that may be too long for its deadline.
#pragma once

#include <reside/device/detail/sync/wait.hpp>

namespace reside::detail {

/// More could overflow the digits of an exact sum.
constexpr u64 kMaxTerms = u64{1} << 36;

/// Calls `add(first, count)` for consecutive batches of the indices below n, and looks at the
/// deadline in between. Each batch starts at a multiple of `threads`.
template <class Index, class Add>
RESIDE_DEVICE void in_batches(Index n, u32 threads, Timer& timer, Site site, Add add) {
  static_assert(kInteger<Index>, "the number of terms must be an integer");
  constexpr u32 kTermsPerThread = 32;
  if (n < 1) return;
  if (static_cast<u64>(n) > kMaxTerms) fail(Cause::bad_argument, site, n, kMaxTerms + 1);
  const auto batch = static_cast<Index>(kTermsPerThread) * static_cast<Index>(threads);
  for (Index first = 0;; first += batch) {
    add(first, static_cast<u32>(lesser(n - first, batch)));
    if (n - first <= batch) return;
    arch::pause();
    timer.check([] { return WaitInfo{Activity::summing}; }, site);
  }
}

}  // namespace reside::detail
