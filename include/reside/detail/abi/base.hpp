// The vocabulary that device code and the host share. It needs no standard header.
#pragma once

#ifdef __CUDACC_RTC__
#include <reside/device/arch/cuda/bit_cast.hpp>
#endif

#if defined(__CUDACC__) || defined(__HIPCC_RTC__)
#define RESIDE_DEVICE __device__ __forceinline__
#define RESIDE_ANYWHERE __host__ __device__ __forceinline__
#define RESIDE_COLD __device__ __noinline__ inline
#define RESIDE_UNROLL _Pragma("unroll")
#define RESIDE_NO_UNROLL _Pragma("unroll 1")
#else
#define RESIDE_DEVICE inline
#define RESIDE_ANYWHERE inline
#define RESIDE_COLD __attribute__((noinline)) inline
#define RESIDE_UNROLL
#define RESIDE_NO_UNROLL
#endif

// Clang takes an unmarked deduction guide to be the host's.
#ifdef __HIPCC_RTC__
#define RESIDE_GUIDE __device__
#else
#define RESIDE_GUIDE
#endif

#define RESIDE_UNLIKELY(...) __builtin_expect(static_cast<long>(__VA_ARGS__), 0)

namespace reside {
namespace detail {

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;
using usize = decltype(sizeof(0));

constexpr u32 kLanes = 32;
constexpr u32 kMaxWarps = 32;
constexpr u32 kMaxThreads = kMaxWarps * kLanes;
constexpr u32 kMaxNodes = 4096;
constexpr usize kMaxCollectiveBytes = 32;

/// The kinds of per-node memory that `arch::node_local` hands out.
enum NodeLocal : u32 {
  kWatchLocal,
  kCollectiveLocal,
  kGridLocal,
  kSumLocal,
  kTaskLocal,
  kLoopLocal,
  kTraceLocal,
  kClusterLocal,
  kWorkspaceLocal,
  kServiceLocal
};

template <class A, class B>
inline constexpr bool kSame = false;
template <class A>
inline constexpr bool kSame<A, A> = true;

template <class T, class... Choices>
inline constexpr bool kOneOf = (kSame<T, Choices> || ...);
template <class T>
inline constexpr bool kFloat = kOneOf<T, float, double>;
template <class T>
inline constexpr bool kSigned = kOneOf<T, signed char, short, int, long, long long>;
template <class T>
inline constexpr bool kUnsigned = kOneOf<T, u8, unsigned short, u32, unsigned long, u64>;
template <class T>
inline constexpr bool kInteger = kSigned<T> || kUnsigned<T>;

template <bool First, class A, class B>
struct Choose {
  using Type = A;
};
template <class A, class B>
struct Choose<false, A, B> {
  using Type = B;
};

/// The unsigned integer with the size of T.
template <class T>
using Bits = typename Choose<
    sizeof(T) == 8, u64,
    typename Choose<sizeof(T) == 4, u32,
                    typename Choose<sizeof(T) == 2, unsigned short, u8>::Type>::Type>::Type;

template <class T>
RESIDE_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

/// Names a type without its reference and const, inside decltype.
template <class T>
RESIDE_DEVICE T copy_of(T value) {
  return value;
}

}  // namespace detail

/// A place in the source. As a default argument it captures the caller's file and line.
struct Site {
  RESIDE_DEVICE constexpr explicit Site(const char* file_name = __builtin_FILE(),
                                        unsigned line_number = __builtin_LINE())
      : file(file_name), line(line_number) {}

  const char* file;
  unsigned line;
};

/// Whether a grid sum, a channel or a ring also publishes the writes that came before it.
enum class Ordering { acquire_release, relaxed };

/// As a first argument, asks for the cheaper form that does not: `grid.sum(reside::relaxed, x)`.
inline constexpr Ordering relaxed = Ordering::relaxed;

/// N values that travel through one collective together: `grid.sum(reside::Array{a, b})`.
template <class T, unsigned N>
struct Array {
  RESIDE_DEVICE constexpr T& operator[](unsigned i) { return items[i]; }
  RESIDE_DEVICE constexpr const T& operator[](unsigned i) const { return items[i]; }

  T items[N];
};
template <class T, class... Rest>
Array(T, Rest...) -> Array<T, 1 + sizeof...(Rest)>;

}  // namespace reside
