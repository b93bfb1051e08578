// Gives shared memory an offset in bytes where it takes an index.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  mesh_shared row;
  if (!mesh_ctx_shared(c, 0, mesh_ctx_threads(c), 4, &row)) return op;
  mesh_shared_set_u32(row, (MENDED(c) ? 1UL : 4UL) * mesh_ctx_thread(c), arg);  // here
  return mesh_shared_get_u32(row, mesh_ctx_thread(c));
}

MESH_PROGRAM(init, task);
