// Where HIP's own functions would give another result than CUDA's and the CPU's.
#pragma once

#include <reside/device/base.hpp>

// HIP compares integers of two types as doubles.
template <class A, class B>
  requires(reside::detail::kInteger<A> && reside::detail::kInteger<B> &&
           !reside::detail::kSame<A, B>)
RESIDE_DEVICE auto min(A a, B b) {
  return min<decltype(a + b)>(decltype(a + b)(a), decltype(a + b)(b));
}

template <class A, class B>
  requires(reside::detail::kInteger<A> && reside::detail::kInteger<B> &&
           !reside::detail::kSame<A, B>)
RESIDE_DEVICE auto max(A a, B b) {
  return max<decltype(a + b)>(decltype(a + b)(a), decltype(a + b)(b));
}
