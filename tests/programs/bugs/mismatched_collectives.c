// One warp takes the maximum while the other takes the sum.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  if (mesh_ctx_warp(c) == 0 || MENDED(c)) return mesh_ctx_block_max_u32(c, arg);  // here
  return mesh_ctx_block_sum_u32(c, op);
}

MESH_PROGRAM(init, task);
