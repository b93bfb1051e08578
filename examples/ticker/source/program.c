// Pushes the number of each tick to the program "sink".
#include <mesh/rt.h>

static void fill(mesh_view record, void* user) {
  const uint32_t* tick = user;
  mesh_view_set_u32(record, 0, *tick);
}

static void init(const mesh_ctx* c) { (void)c; }

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  uint32_t tick = mesh_ctx_ticket(c);
  uint32_t sink = 0;
  (void)arg;
  if (op != MESH_OP_TASK) return MESH_R_BAD_OP;
  const bool sent = mesh_ctx_find(c, "sink", 4, &sink) &&
                    mesh_ctx_push_with(c, sink, fill, &tick) == MESH_PIPE_OK;
  if (mesh_ctx_leader(c)) mesh_ctx_count(c, sent ? 0 : 1, 1);
  return MESH_R_NONE;
}

MESH_PROGRAM(init, task);
