// A warp with no work returns before the node's sum.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  if (mesh_ctx_warp(c) > 0 && !MENDED(c)) return op;
  return mesh_ctx_block_sum_u32(c, mesh_ctx_warp(c) == 0 ? arg : 0);  // here
}

MESH_PROGRAM(init, task);
