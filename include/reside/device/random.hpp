// Random numbers that depend on nothing but a seed and a stream. A program gets this header by
// naming Random.
#pragma once

#include <reside/device/detail/math/log.hpp>
#include <reside/device/detail/math/trig.hpp>

namespace reside {

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011). The key is the seed. The counter is the
/// block's number and then the stream, each with its low word first. Making one costs nothing, so
/// give each item of work a stream: the result then doesn't depend on which thread takes it.
/// It is not for secrets.
class Random {
  using u32 = detail::u32;
  using u64 = detail::u64;

 public:
  RESIDE_DEVICE Random(u64 seed, u64 stream, u64 first_block = 0)
      : seed_(seed), stream_(stream), block_(first_block) {}

  /// The four words of each block in turn.
  RESIDE_DEVICE u32 bits() {
    if (used_++ % 4 == 0) words_ = next_block();
    // An index that is known only at run time would take the words out of registers.
    const u32 word = words_[0];
    words_ = {{words_[1], words_[2], words_[3], 0}};
    return word;
  }

  /// In [0, 1): the upper 24 bits of a word, or for a double the upper 53 of two.
  template <class T = float>
  RESIDE_DEVICE T uniform() {
    constexpr T kUnit = sizeof(T) == 4 ? 0x1p-24 : 0x1p-53;
    return static_cast<T>(bits_for<T>() >> (sizeof(T) == 4 ? 8 : 11)) * kUnit;
  }

  /// With mean 0 and variance 1, by Box and Muller's method, from twice the words of `uniform`.
  template <class T = float>
  RESIDE_DEVICE T normal() {
    namespace math = detail::math;
    constexpr T kUnit = sizeof(T) == 4 ? 0x1p-32 : 0x1p-64;
    // Each step is an fma, so that nvcc has nothing to fuse. The fraction is never 0.
    const T fraction = math::fma(static_cast<T>(bits_for<T>()), kUnit, kUnit / 2);
    // The angle comes as a quadrant and a rest within it, and so needs no reduction.
    const auto turn = bits_for<T>();
    const T rest =
        math::fma(static_cast<T>(turn << 2), kUnit * math::kHalfPi<T>, -math::kHalfPi<T> / 2);
    const auto quadrant = static_cast<u32>(turn >> (8 * sizeof(T) - 2));
    return detail::arch::square_root(-2 * math::log(fraction)) *
           math::sine(math::Angle<T>{{rest, 0}, quadrant}, 0);
  }

 private:
  /// Of two words, the first is the low one.
  template <class T>
  RESIDE_DEVICE detail::Bits<T> bits_for() {
    static_assert(detail::kFloat<T>, "uniform and normal give a float or a double");
    detail::Bits<T> drawn = bits();
    if constexpr (sizeof(T) == 8) drawn |= u64{bits()} << 32;
    return drawn;
  }

  RESIDE_DEVICE Array<u32, 4> next_block() {
    const auto low = [](u64 both) { return static_cast<u32>(both); };
    const auto high = [](u64 both) { return static_cast<u32>(both >> 32); };
    Array<u32, 4> x{{low(block_), high(block_), low(stream_), high(stream_)}};
    ++block_;
    RESIDE_UNROLL
    for (u32 round = 0; round < 10; ++round) {
      const u64 first = u64{0xD2511F53} * x[0];
      const u64 second = u64{0xCD9E8D57} * x[2];
      x = {{high(second) ^ x[1] ^ (low(seed_) + round * 0x9E3779B9), low(second),
            high(first) ^ x[3] ^ (high(seed_) + round * 0xBB67AE85), low(first)}};
    }
    return x;
  }

  u64 seed_;
  u64 stream_;
  u64 block_;
  Array<u32, 4> words_{};
  u32 used_ = 0;
};

}  // namespace reside
