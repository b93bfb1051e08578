// Makes NVRTC and hipRTC, which know only C++, take a C source. Both lie in a namespace, where the
// source's names hide CUDA's and HIP's. Nothing may be included after this but the C library's
// headers.
#pragma once

/// The host turns the compound literal (T){...} into mesh_rt_literal<T>{...}.
template <class T>
using mesh_rt_literal = T;

/// The host puts this around a name that may be a `void *`, where C would convert that.
template <class T>
RESIDE_DEVICE constexpr T mesh_rt_convertible(T value) {
  return value;
}
template <class Void>
struct mesh_rt_any_pointer {
  template <class T>
  RESIDE_DEVICE constexpr operator T*() const {  // NOLINT(google-explicit-constructor)
    return (T*)address;
  }
  RESIDE_DEVICE constexpr operator bool() const {  // NOLINT(google-explicit-constructor)
    return address != nullptr;
  }

  Void* address;
};
RESIDE_DEVICE constexpr mesh_rt_any_pointer<void> mesh_rt_convertible(void* address) {
  return {address};
}
RESIDE_DEVICE constexpr mesh_rt_any_pointer<const void> mesh_rt_convertible(const void* address) {
  return {address};
}

#define RESIDE_C_DIALECT
#undef assert

#define restrict __restrict__
#define register
#define _Bool bool
#define _Alignas alignas
#define _Alignof alignof
#define _Noreturn
#define _Static_assert static_assert
#ifdef __CUDACC__
#define __builtin_popcount(x) __popc(x)
#define __builtin_popcountll(x) __popcll(x)
#define __builtin_clz(x) __clz(x)
#define __builtin_clzll(x) __clzll(x)
#define __builtin_ctz(x) (__ffs(x) - 1)
#define __builtin_ctzll(x) (__ffsll(x) - 1)
#define __builtin_bswap32(x) __byte_perm(x, 0, 0x0123)
#define __builtin_inf() __longlong_as_double(0x7ff0000000000000LL)
#define __builtin_inff() __int_as_float(0x7f800000)
#define __builtin_memcpy memcpy
#define __builtin_memset memset
#define __builtin_sqrtf sqrtf
#define __builtin_fabsf fabsf
#define __builtin_fmaf fmaf
#endif

// Words that C leaves to the programmer.
#define catch mesh_c_catch
#define char8_t mesh_c_char8_t
#define class mesh_c_class
#define concept mesh_c_concept
#define consteval mesh_c_consteval
#define constexpr mesh_c_constexpr
#define constinit mesh_c_constinit
#define decltype mesh_c_decltype
#define delete mesh_c_delete
#define explicit mesh_c_explicit
#define export mesh_c_export
#define friend mesh_c_friend
#define mutable mesh_c_mutable
#define namespace mesh_c_namespace
#define new mesh_c_new
#define noexcept mesh_c_noexcept
#define operator mesh_c_operator
#define private mesh_c_private
#define protected mesh_c_protected
#define public mesh_c_public
#define requires mesh_c_requires
#define template mesh_c_template
#define this mesh_c_this
#define throw mesh_c_throw
#define try mesh_c_try
#define typeid mesh_c_typeid
#define typename mesh_c_typename
#define using mesh_c_using
#define virtual mesh_c_virtual
