// A scan in a loop that some threads run once more than others.
#include "twin.h"

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  const uint32_t threads = mesh_ctx_threads(c);
  const uint32_t n = threads + arg;
  uint32_t last = op;
  MESH_CTX_FOR_STRIDED(c, MENDED(c) ? 2 * threads : n, i) {
    last += mesh_ctx_block_scan_u32(c, i < n, true);  // here
  }
  return last;
}

MESH_PROGRAM(init, task);
