// A tree sum that trusts the last warp's lanes to move together.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t t = mesh_ctx_thread(c);
  mesh_shared sums;
  if (!mesh_ctx_shared(c, 0, mesh_ctx_threads(c), 4, &sums)) return op;
  mesh_shared_set_u32(sums, t, t + arg);
  for (uint32_t half = mesh_ctx_threads(c) / 2; half > 0; half /= 2) {
    if (half >= 32 || MENDED(c)) mesh_ctx_block_barrier(c);
    if (t < half)
      mesh_shared_set_u32(sums, t,
                          mesh_shared_get_u32(sums, t) + mesh_shared_get_u32(sums, t + half));
  }
  return mesh_ctx_leader(c) ? mesh_shared_get_u32(sums, 0) : 0;
}

MESH_PROGRAM(init, task);
