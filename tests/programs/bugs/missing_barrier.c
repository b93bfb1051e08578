// Reverses an array, and reads before all threads have written.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t t = mesh_ctx_thread(c);
  const uint32_t n = mesh_ctx_threads(c);
  mesh_shared row;
  if (!mesh_ctx_shared(c, 0, n, 4, &row)) return MESH_R_NONE;
  mesh_shared_set_u32(row, t, t * arg);
  if (MENDED(c)) mesh_ctx_block_barrier(c);
  mesh_ctx_set_u32(c, 4UL * t, mesh_shared_get_u32(row, n - 1 - t));
  return op;
}

MESH_PROGRAM(init, task);
