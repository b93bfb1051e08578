// NVRTC has __builtin_bit_cast only from 12.3. This stands in for it.
#pragma once

#if defined(__CUDACC_RTC__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1203
#define __builtin_bit_cast(To, ...) ::reside::detail::arch::BitCast<To>::from(__VA_ARGS__)

namespace reside::detail::arch {

template <class To>
struct BitCast {
  template <class From>
  static __device__ __forceinline__ To copy(const From& value) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(&to, &value, sizeof(To));
    return to;
  }

  /// Only a finite float from its bits can be a constant: this compiler has no constant infinity.
  template <class From>
  static __device__ __forceinline__ constexpr To from(const From& value) {
    if constexpr (requires { value >> 1, To(0.5); }) {
      if (__builtin_is_constant_evaluated() && To(0.5) != To(0)) {
        constexpr int kFraction = sizeof(To) == 4 ? 23 : 52;
        constexpr int kBias = sizeof(To) == 4 ? 127 : 1023;
        const auto bits = static_cast<unsigned long long>(value);
        const int biased = static_cast<int>(bits >> kFraction) & (2 * kBias + 1);
        if (biased == 2 * kBias + 1) return copy(value);
        const unsigned long long one = 1ULL << kFraction;
        auto size = static_cast<To>(bits % one + (biased == 0 ? 0 : one));
        int exponent = (biased == 0 ? 1 : biased) - kBias - kFraction;
        for (; exponent > 0; --exponent) size *= 2;
        for (; exponent < 0; ++exponent) size /= 2;
        return (bits >> (8 * sizeof(To) - 1) & 1) != 0 ? -size : size;
      }
    }
    return copy(value);
  }
};

}  // namespace reside::detail::arch
#endif
