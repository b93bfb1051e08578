// Constants. A name that ends in Low or Lowest has what the one before it leaves.
// scripts/make-math-tables writes this file.
#pragma once

#include <reside/device/detail/math/format.hpp>

namespace reside::detail::math {

template <class T>
constexpr T kLn2 = kIsFloat<T> ? 0x1.62e43p-1F : 0x1.62e42fefa39efp-1;
template <class T>
constexpr T kLn2Low = kIsFloat<T> ? -0x1.05c61p-29F : 0x1.abc9e3b39803fp-56;
template <class T>
constexpr T kLog2E = kIsFloat<T> ? 0x1.715476p0F : 0x1.71547652b82fep0;
template <class T>
constexpr T kLog2ELow = kIsFloat<T> ? 0x1.4ae0cp-26F : 0x1.777d0ffda0d24p-56;
template <class T>
constexpr T kLog10E = kIsFloat<T> ? 0x1.bcb7b2p-2F : 0x1.bcb7b1526e50ep-2;
template <class T>
constexpr T kLog10ELow = kIsFloat<T> ? -0x1.5b235ep-27F : 0x1.95355baaafad3p-57;
template <class T>
constexpr T kLog10Of2 = kIsFloat<T> ? 0x1.344p-2F : 0x1.34413509f8p-2;
template <class T>
constexpr T kLog10Of2Low = kIsFloat<T> ? 0x1.3509f8p-18F : -0x1.80433b83b532ap-44;
template <class T>
constexpr T kHalfPi = kIsFloat<T> ? 0x1.921fb6p0F : 0x1.921fb54442d18p0;
template <class T>
constexpr T kHalfPiLow = kIsFloat<T> ? -0x1.777a5cp-25F : 0x1.1a62633145c07p-54;
template <class T>
constexpr T kHalfPiLowest = kIsFloat<T> ? -0x1.ee59dap-50F : -0x1.f1976b7ed8fbcp-110;
template <class T>
constexpr T kTwoOverPi = kIsFloat<T> ? 0x1.45f306p-1F : 0x1.45f306dc9c883p-1;
template <class T>
constexpr T kThird = kIsFloat<T> ? 0x1.555556p-2F : 0x1.5555555555555p-2;
template <class T>
constexpr T kThirdLow = kIsFloat<T> ? -0x1.555556p-27F : 0x1.5555555555555p-56;

/// Word i of the bits of 2 / pi, after one word of zeros.
RESIDE_DEVICE u64 two_over_pi_word(u32 i) {
  static constexpr u64 kWords[] = {
      0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
      0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
      0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
      0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08};
  return kWords[i];
}

}  // namespace reside::detail::math
