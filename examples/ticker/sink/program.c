// Counts the ticks that arrive, and shows the latest in the view.
#include <mesh/rt.h>

static void take(mesh_view record, void* user) {
  uint32_t* tick = user;
  *tick = mesh_view_u32(record, 0);
}

static void init(const mesh_ctx* c) { (void)c; }

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  uint32_t tick = 0;
  (void)arg;
  if (op != MESH_OP_TASK) return MESH_R_BAD_OP;
  if (mesh_ctx_pop_with(c, take, &tick) == MESH_PIPE_OK && mesh_ctx_leader(c)) {
    mesh_ctx_set_u32(c, 0, tick);
    mesh_ctx_count(c, 0, 1);
  }
  return MESH_R_NONE;
}

MESH_PROGRAM(init, task);
