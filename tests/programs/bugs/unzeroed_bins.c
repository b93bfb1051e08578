// Adds to bins in shared memory that it has not cleared.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t t = mesh_ctx_thread(c);
  mesh_shared bins;
  if (!mesh_ctx_shared(c, 0, mesh_ctx_threads(c), 4, &bins)) return op;
  if (MENDED(c)) mesh_shared_set_u32(bins, t, 0);
  MESH_CTX_FOR_STRIDED(c, 100 * arg, i) {
    mesh_shared_set_u32(bins, t, mesh_shared_get_u32(bins, t) + i);
  }
  return mesh_ctx_block_sum_u32(c, mesh_shared_get_u32(bins, t));
}

MESH_PROGRAM(init, task);
