// Every function of <math.h>. The op is 2 for floats and 3 for doubles, and the argument is the
// call. The view has the count, and then x, y and the result of each, in 8 bytes apiece.
#include <math.h>
#include <mesh/rt.h>
#include <string.h>

#include "math_cases.h"

#define T float
#define F(name) name##f
static float on_floats(unsigned call, float x, float y){MAKE_CALL}
#undef T
#undef F

#define T double
#define F(name) name
static double on_doubles(unsigned call, double x, double y) {
  MAKE_CALL
}

static void init(const mesh_ctx* c) { (void)c; }

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t call) {
  MESH_CTX_FOR_STRIDED(c, mesh_ctx_view_u32(c, 0), i) {
    const uint32_t at = 8 + 24 * i;
    if (op == 2) {
      mesh_ctx_set_f32(c, at + 16,
                       on_floats(call, mesh_ctx_view_f32(c, at), mesh_ctx_view_f32(c, at + 8)));
    } else {
      uint64_t words[2] = {mesh_ctx_view_u64(c, at), mesh_ctx_view_u64(c, at + 8)};
      double numbers[2];
      memcpy(numbers, words, sizeof numbers);
      numbers[0] = on_doubles(call, numbers[0], numbers[1]);
      memcpy(words, numbers, sizeof words);
      mesh_ctx_set_u64(c, at + 16, words[0]);
    }
  }
  return 0;
}

MESH_PROGRAM(init, task);
