// Only the threads that have work reach the barrier.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const bool works = mesh_ctx_thread(c) < arg;
  if (works) mesh_ctx_set_u32(c, 4UL * mesh_ctx_thread(c), op + 1);
  if (works || MENDED(c)) mesh_ctx_block_barrier(c);  // here
  return mesh_ctx_view_u32(c, 4);
}

MESH_PROGRAM(init, task);
