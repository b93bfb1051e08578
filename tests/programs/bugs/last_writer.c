// Any thread with a match reports itself.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t match = mesh_ctx_thread(c) % 10 == arg ? mesh_ctx_thread(c) : 0;
  const uint32_t last = mesh_ctx_block_max_u32(c, match);
  if (match != 0) mesh_ctx_set_u32(c, 0, MENDED(c) ? last : match);
  return op;
}

MESH_PROGRAM(init, task);
