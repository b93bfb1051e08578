// The values of all 32 lanes in one thread's vectors, and their arithmetic.
#pragma once

#include <reside/device/detail/lanes/checks.hpp>

namespace reside::detail::lanes {

constexpr bool kInVectors = true;
constexpr u32 kAllLanes = ~0U;

template <u32... I>
struct Sequence {};

template <u32 N, u32... I>
constexpr auto sequence() {
  if constexpr (N == 0) {
    return Sequence<I...>{};
  } else {
    return sequence<N - 1, N - 1, I...>();
  }
}

/// GCC takes a vector that is wider than the processor's apart into scalars, so this has several.
template <class T>
struct Pack {
  static constexpr u32 kWidth = kNumber<T> ? arch::kVectorBytes / sizeof(T) : 1;
  static constexpr u32 kParts = kLanes / kWidth;
  using Part =
      typename Choose<kNumber<T>, arch::Vector<typename Choose<kNumber<T>, T, u32>::Type>, T>::Type;

  RESIDE_LANEWISE T operator[](u32 lane) const { return reinterpret_cast<const T*>(parts)[lane]; }

  Part parts[kParts];
};

template <>
struct Pack<bool> {
  RESIDE_LANEWISE bool operator[](u32 lane) const { return (bits >> lane & 1) != 0; }

  u32 bits;
};

template <class T>
RESIDE_LANEWISE T read(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(T));
  return value;
}

template <class T, class Make>
RESIDE_LANEWISE Pack<T> by_parts(Make part) {
  Pack<T> made;
  RESIDE_UNROLL
  for (u32 i = 0; i < Pack<T>::kParts; ++i) made.parts[i] = part(i);
  return made;
}

template <class V, class Make, u32... I>
RESIDE_LANEWISE V vector_of(Make item, Sequence<I...> /*items*/) {
  return V{item(I)...};
}

/// Builds numbers in registers: a vector's load would wait long for the stores of its elements.
template <class T, class Make>
RESIDE_LANEWISE Pack<T> by_lanes(Make lane) {
  if constexpr (kSame<T, bool>) {
    u32 bits = 0;
    for (u32 i = 0; i < kLanes; ++i) bits |= u32{lane(i)} << i;
    return {bits};
  } else if constexpr (kNumber<T>) {
    constexpr u32 kWidth = Pack<T>::kWidth;
    return by_parts<T>([&](u32 part) {
      return vector_of<arch::Vector<T>>([&](u32 i) -> T { return lane(part * kWidth + i); },
                                        sequence<kWidth>());
    });
  } else {
    return by_parts<T>(lane);
  }
}

template <class T>
RESIDE_LANEWISE Pack<T> splat(T value) {
  return by_lanes<T>([&](u32 /*lane*/) { return value; });
}

RESIDE_LANEWISE Pack<bool> splat(bool value) { return {value ? kAllLanes : 0}; }
RESIDE_LANEWISE Pack<bool> from_bits(Warp /*warp*/, u32 bits) { return {bits}; }

RESIDE_LANEWISE Pack<u32> numbers(Warp /*warp*/) {
  return by_lanes<u32>([](u32 lane) { return lane; });
}

template <class T, class Op>
RESIDE_LANEWISE Pack<T> combine(const Pack<T>& a, const Pack<T>& b, Op op) {
  if constexpr (kSame<T, bool>) {
    return {op(a.bits, b.bits)};
  } else {
    return by_parts<T>([&](u32 i) { return op(a.parts[i], b.parts[i]); });
  }
}

template <class T, class Op>
RESIDE_LANEWISE Pack<bool> compare(const Pack<T>& a, const Pack<T>& b, Op op) {
  u32 bits = 0;
  RESIDE_UNROLL
  for (u32 i = 0; i < Pack<T>::kParts; ++i)
    bits |= arch::true_elements(op(a.parts[i], b.parts[i])) << i * Pack<T>::kWidth;
  return {bits};
}

template <class T>
RESIDE_LANEWISE Pack<T> fused(const Pack<T>& a, const Pack<T>& b, const Pack<T>& c) {
  return by_parts<T>(
      [&](u32 i) { return arch::fused_elements(a.parts[i], b.parts[i], c.parts[i]); });
}

template <class T>
RESIDE_LANEWISE Pack<T> choose(Pack<bool> mask, const Pack<T>& a, const Pack<T>& b) {
  if constexpr (kNumber<T>) {
    // A wide element has its bit in both halves, since SSE2 can't compare 64 bits.
    const auto own_bit =
        by_lanes<Bits<T>>([](u32 lane) { return static_cast<Bits<T>>(u64{0x100000001} << lane); });
    return by_parts<T>([&](u32 i) {
      const auto set = (reinterpret_cast<arch::Vector<u32>>(own_bit.parts[i]) & mask.bits) != 0;
      using Words = decltype(+set);
      return reinterpret_cast<arch::Vector<T>>(set ? reinterpret_cast<Words>(a.parts[i])
                                                   : reinterpret_cast<Words>(b.parts[i]));
    });
  } else {
    return by_lanes<T>([&](u32 lane) { return mask[lane] ? a[lane] : b[lane]; });
  }
}

template <class To, class From>
RESIDE_LANEWISE Pack<To> convert(const Pack<From>& from) {
  if constexpr (kSame<From, Bf16> && kSame<To, float>) {
    const Pack<u32> bits = convert<u32>(read<Pack<unsigned short>>(&from));
    return by_parts<To>(
        [&](u32 i) { return reinterpret_cast<arch::Vector<To>>(bits.parts[i] << 16); });
  } else if constexpr (kNumber<To> && (kFloat<From> || kInteger<From>) &&
                       sizeof(From) <= sizeof(To)) {
    using Source = arch::Vector<From, Pack<To>::kWidth>;
    return by_parts<To>([&](u32 i) {
      const auto source = read<Source>(reinterpret_cast<const u8*>(&from) + i * sizeof(Source));
      return __builtin_convertvector(source, arch::Vector<To>);
    });
  } else {
    return by_lanes<To>([&](u32 lane) { return static_cast<To>(from[lane]); });
  }
}

/// A plain loop, which the compiler may turn into vector instructions.
template <class Function, class... T>
RESIDE_LANEWISE auto map(Function function, Pack<T>... values) {
  using Result = decltype(copy_of(function(values[0]...)));
  if constexpr (kSame<Result, bool>) {
    return by_lanes<bool>([&](u32 lane) { return function(values[lane]...); });
  } else {
    Pack<Result> results;
    for (u32 lane = 0; lane < kLanes; ++lane)
      reinterpret_cast<Result*>(results.parts)[lane] = function(values[lane]...);
    return results;
  }
}

template <class Function, class... T>
RESIDE_LANEWISE void each(Pack<bool> mask, Function function, const Pack<T>&... values) {
  if (mask.bits == 0) return;
  // Only copies go to memory, and only if a lane needs them.
  [&](Pack<T>... copies) {
    for (u32 left = mask.bits; left != 0; left &= left - 1)
      function(copies[arch::trailing_zeros(left)]...);
  }(values...);
}

}  // namespace reside::detail::lanes
