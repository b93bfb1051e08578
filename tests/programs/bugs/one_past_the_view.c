// Fills the view with a loop that includes its end.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t words = mesh_ctx_view_len(c) / 4;
  MESH_CTX_FOR_STRIDED(c, MENDED(c) ? words : words + 1, i) {
    mesh_ctx_set_u32(c, 4UL * i, arg);  // here
  }
  return op;
}

MESH_PROGRAM(init, task);
