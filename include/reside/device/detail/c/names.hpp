// The C names that a program may use on every device, without a standard header. libc/ has the
// macros.
#pragma once

#include <reside/device/assertion.hpp>
#include <reside/device/detail/math/names.hpp>

#ifdef __HIPCC_RTC__
// hipRTC has made these long long, which would choose other overloads than on the other devices.
#define int64_t reside_int64_t
#define uint64_t reside_uint64_t
#endif

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned int;
using uint64_t = unsigned long;
using intptr_t = long;
using uintptr_t = unsigned long;
using size_t = decltype(sizeof(0));
using ptrdiff_t = long;

using int_fast8_t = signed char;
using int_fast16_t = long;
using int_fast32_t = long;
using int_fast64_t = long;
using uint_fast8_t = unsigned char;
using uint_fast16_t = unsigned long;
using uint_fast32_t = unsigned long;
using uint_fast64_t = unsigned long;
using int_least8_t = int8_t;
using int_least16_t = int16_t;
using int_least32_t = int32_t;
using int_least64_t = int64_t;
using uint_least8_t = uint8_t;
using uint_least16_t = uint16_t;
using uint_least32_t = uint32_t;
using uint_least64_t = uint64_t;
using intmax_t = long;
using uintmax_t = unsigned long;

#if !defined(__CUDACC__) && !defined(__HIPCC_RTC__)
#include <reside/device/arch/cpu/libc.hpp>
#endif
