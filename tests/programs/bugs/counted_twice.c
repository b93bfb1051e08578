// Threads count the first sighting of each key, and may all think that they are first.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t key = mesh_ctx_thread(c) % arg;
  const mesh_view seen = mesh_ctx_scratch_view(c);
  if (MENDED(c) ? mesh_ctx_thread(c) < arg : mesh_view_u8(seen, key) == 0) {
    mesh_view_set_u8(seen, key, 1);
    mesh_ctx_count(c, 2, 1);
  }
  return op;
}

MESH_PROGRAM(init, task);
