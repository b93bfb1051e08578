#pragma once

#define INFINITY (__builtin_bit_cast(float, 0x7f800000U))
#define NAN (__builtin_bit_cast(float, 0x7fc00000U))
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.718281828459045
#define M_LN2 0.6931471805599453
#define M_PI 3.141592653589793
#define M_SQRT2 1.4142135623730951

// C has no overloads, so these work in double whatever they are given.
#ifdef RESIDE_C_DIALECT
#define RESIDE_C_UNARY(name) \
  static inline double name(double mesh_x) { return ::name(mesh_x); }
#define RESIDE_C_BINARY(name) \
  static inline double name(double mesh_x, double mesh_y) { return ::name(mesh_x, mesh_y); }
RESIDE_MATH_FUNCTIONS(RESIDE_C_UNARY, RESIDE_C_BINARY)
static inline double ldexp(double mesh_x, int mesh_n) { return ::ldexp(mesh_x, mesh_n); }
static inline double fma(double mesh_x, double mesh_y, double mesh_z) {
  return ::fma(mesh_x, mesh_y, mesh_z);
}
#endif
