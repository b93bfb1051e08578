// Smooths in place, with a barrier after each write but none before it.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t t = mesh_ctx_thread(c);
  const uint32_t n = mesh_ctx_threads(c);
  mesh_shared row;
  if (!mesh_ctx_shared(c, 0, n, 4, &row)) return MESH_R_NONE;
  float x = (float)(t * t);
  for (uint32_t step = 0; step < arg; ++step) {
    mesh_shared_set_f32(row, t, x);
    mesh_ctx_block_barrier(c);
    x = 0.5f * (x + mesh_shared_get_f32(row, (t + 1) % n));
    if (MENDED(c)) mesh_ctx_block_barrier(c);
  }
  mesh_ctx_set_f32(c, 4UL * t, x);
  return op;
}

MESH_PROGRAM(init, task);
