// Every thread adds to one word of the view.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t total = mesh_ctx_block_sum_u32(c, arg);
  if (!MENDED(c) || mesh_ctx_leader(c))
    mesh_ctx_set_u32(c, 8, mesh_ctx_view_u32(c, 8) + (MENDED(c) ? total : arg));
  return op;
}

MESH_PROGRAM(init, task);
