// What <math.h> calls in a C source on the CPU, which a C compiler takes apart from the library.
#pragma once

#include <reside/device/detail/c/names.hpp>

#define RESIDE_FOR_C(result, name, parameters, arguments) \
  extern "C" inline result mesh_rt_##name parameters { return name arguments; }
#define RESIDE_FOR_C_F(result, name, parameters, arguments) \
  RESIDE_FOR_C(result, name##f, parameters, arguments)

RESIDE_BASIC_MATH(RESIDE_FOR_C, double)
RESIDE_BASIC_MATH(RESIDE_FOR_C_F, float)
#ifdef RESIDE_HAS_FURTHER_MATH
RESIDE_FURTHER_MATH(RESIDE_FOR_C, double)
RESIDE_FURTHER_MATH(RESIDE_FOR_C_F, float)
#endif

/// Only the functions that are named like this get compiled.
#define RESIDE_EXPORT_TO_C(name) \
  __attribute__((used)) static auto* const reside_keep_##name = &mesh_rt_##name;
