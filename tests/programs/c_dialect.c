// C as people write it, with names that C++, CUDA or the library might have claimed.
// NOLINTBEGIN: the style is the point.
#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "mesh/rt.h"

typedef uint8_t u8;
typedef uint32_t u32;
typedef uint64_t u64;
typedef struct {
  float x, y;
} float2;
typedef struct Node {
  u32 class, new;
  u8 this[3];
} Node;
typedef union {
  float f;
  u32 u;
} Bits;
typedef enum { idle, running } Site;

#define T 4
#define value 3
#define thread mesh_ctx_thread(c)
#define PAIR(a, b) ((float2){a, b})

_Static_assert(sizeof(u64) == 8, "wide");

static const u32 primes[] = {2, 3, 5, 7};
static const float weights[2][2] = {{0.5, 1}, {2, 0.1}};
static const char* const names[] = {"ab", "cde"};
static const Node nodes[2] = {{1, 2, {3, 4, 5}}, {.class = 6, .new = 7}};
static u32 calls;

static inline u32 min(u32 a, u32 b) { return a < b ? a : b; }
static float max(float a, float b) { return a > b ? a : b; }
static u32 reside(u32 template) { return template + 1; }
static u32 clock(void) { return 9; }
static u32 twice(u32 x);

static void divide(u32 a, u32 b, u32* restrict quotient, u32* restrict rest) {
  *quotient = a / b;
  *rest = a % b;
}

static float2 swapped(float2 p) { return (float2){p.y, p.x}; }
static u32 apply(u32 (*f)(u32), u32 x) { return f(x); }
static u32 twice(u32 x) { return 2 * x; }

static u32 total(const u32 items[], size_t n) {
  register u32 sum = 0;
  if (n == 0) goto done;
  size_t i = 0;
  do sum += items[i];
  while (++i < n);
done:
  return sum;
}

static void init(const mesh_ctx* c) {
  if (thread == 0) calls = 40;
}

static u32 task(const mesh_ctx* c, u32 op, u32 arg) {
  static const u8 digits[T] = {1, 2};
  if (thread != 0) return 0;
  u32 quotient, rest, copy[T] = {0};
  divide(arg, value, &quotient, &rest);
  memcpy(copy, primes, sizeof primes);
  const float narrowed[] = {arg, op + 0.5};
  const u8 bytes[] = {arg + 256, -1};
  Bits pun = {.f = 1};
  _Bool flag = arg;
  Site site = running;
  assert(flag && site != idle);
  const u32 results[] = {quotient * 10 + rest,
                         total(copy, T) + digits[1] + digits[3],
                         narrowed[0] * weights[0][0] + narrowed[1],
                         bytes[0] + bytes[1],
                         pun.u,
                         min(arg, 4) + max(1, 2) + reside(1) + clock(),
                         swapped(PAIR(1, 2)).x,
                         apply(twice, arg),
                         names[1][2],
                         nodes[0].this[2] + nodes[1].new + nodes[1].this[0],
                         offsetof(Node, this) + sizeof(Node),
                         ++calls,
                         UINT32_MAX - INT_MAX + (UINT64_C(1) << 40 >> 40),
                         mesh_f32_bits(sqrtf(arg - 1) + fabsf(-FLT_EPSILON) * 4),
                         (sqrt(narrowed[0]) - sqrtf(narrowed[0])) != 0,
                         __builtin_popcount(arg)};
  for (size_t i = 0; i < sizeof results / sizeof results[0]; i++)
    mesh_ctx_set_u32(c, 4 * i, results[i]);
  return flag;
}

MESH_PROGRAM(init, task);
// NOLINTEND
