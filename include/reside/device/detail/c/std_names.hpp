// What a program gets from <cstdint> and the like. Beyond the functions of <cmath>, it has no other
// standard library.
#pragma once

#include <reside/device/detail/c/names.hpp>

// NOLINTBEGIN(bugprone-std-namespace-modification,misc-unused-using-decls)
namespace std {
using ::abs, ::printf, ::memcpy, ::memset;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::intptr_t, ::uintptr_t, ::size_t, ::ptrdiff_t;
}  // namespace std
// NOLINTEND(bugprone-std-namespace-modification,misc-unused-using-decls)
