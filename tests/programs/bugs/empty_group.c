// Divides by the size of a group that has no member.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t members = mesh_ctx_block_sum_u32(c, mesh_ctx_thread(c) > 1000);
  return members == 0 && MENDED(c) ? op : arg / members;
}

MESH_PROGRAM(init, task);
