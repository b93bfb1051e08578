// The places, views and collectives of <mesh/rt.h>. Inputs and outputs are rows of 64-bit words in
// the view, with a word for each thread.
#include <mesh/rt.h>

enum {
  COLLECTIVES_U32 = 2,
  COLLECTIVES_U64,
  COLLECTIVES_F32,
  PLACES,
  MEMORY,
  STRIDES,
  STRAY,
  REGION
};

static uint64_t place(const mesh_ctx* c, uint32_t row) {
  return 8UL * (row * mesh_ctx_threads(c) + mesh_ctx_thread(c));
}

#define COLLECTIVES(T, type)                                                               \
  static void collectives_##T(const mesh_ctx* c, uint32_t from) {                          \
    const type x = mesh_ctx_view_##T(c, place(c, 0));                                      \
    mesh_ctx_set_##T(c, place(c, 1), mesh_ctx_block_sum_##T(c, x));                        \
    mesh_ctx_set_##T(c, place(c, 2), mesh_ctx_block_max_##T(c, x));                        \
    mesh_ctx_set_##T(c, place(c, 3), mesh_ctx_block_scan_##T(c, x, true));                 \
    mesh_ctx_set_##T(c, place(c, 4), mesh_ctx_block_scan_##T(c, x, false));                \
    mesh_ctx_set_##T(c, place(c, 5), mesh_ctx_block_broadcast_##T(c, x, from));            \
    if (mesh_ctx_warp(c) > 0) return;                                                      \
    mesh_ctx_set_f32(c, place(c, 6), mesh_rt_warp_sum(mesh_ctx_view_f32(c, place(c, 0)))); \
  }
COLLECTIVES(u32, uint32_t)
COLLECTIVES(u64, uint64_t)
COLLECTIVES(f32, float)

static void places(const mesh_ctx* c) {
  const uint32_t all[] = {
      mesh_ctx_thread(c), mesh_ctx_threads(c), mesh_ctx_lane(c),
      mesh_ctx_warp(c),   mesh_ctx_warps(c),   mesh_ctx_node(c) < mesh_ctx_nodes(c),
      mesh_ctx_nodes(c),  mesh_ctx_ticket(c),  mesh_ctx_param(c),
      mesh_ctx_leader(c), mesh_ctx_view_len(c)};
  for (uint32_t row = 0; row < sizeof all / sizeof *all; ++row)
    mesh_ctx_set_u32(c, place(c, row), all[row]);
}

// Passes each thread's word to the thread below, through shared memory and scratch, as each type.
#define THROUGH(T, type, row)                                                     \
  if (!mesh_ctx_shared(c, 8, mesh_ctx_threads(c), sizeof(type), &region)) return; \
  mesh_shared_set_##T(region, t, mesh_view_##T(view, place(c, 0)));               \
  mesh_ctx_block_barrier(c);                                                      \
  mesh_view_set_##T(scratch, place(c, 0),                                         \
                    mesh_shared_get_##T(region, (t + 1) % mesh_ctx_threads(c)));  \
  mesh_ctx_block_barrier(c);                                                      \
  mesh_ctx_set_##T(c, place(c, row), mesh_view_##T(scratch, place(c, 0)))

static void memory(const mesh_ctx* c) {
  const uint32_t t = mesh_ctx_thread(c);
  const mesh_view view = mesh_ctx_view(c);
  const mesh_view scratch = mesh_ctx_scratch_view(c);
  mesh_shared region;
  THROUGH(u8, uint8_t, 1);
  THROUGH(u32, uint32_t, 2);
  THROUGH(u64, uint64_t, 3);
  THROUGH(f32, float, 4);
}

static void strides(const mesh_ctx* c, uint32_t n) {
  MESH_CTX_FOR_STRIDED(c, n, i) {
    MESH_CTX_FOR_STRIDED(c, 0, j) {
      mesh_ctx_count(c, 1, j + 1);
    }
    mesh_ctx_count(c, 1, i);
    mesh_ctx_count(c, 3, 1ULL << 32);
    mesh_ctx_count(c, 4, 1);
  }
}

static void stray(const mesh_ctx* c, uint32_t offset) {
  if (!mesh_ctx_leader(c)) return;
  mesh_ctx_set_u32(c, offset, 5);  // stray
  mesh_ctx_set_u32(c, 8, mesh_ctx_view_u32(c, offset) + 7);
}

static void init(const mesh_ctx* c) {
  if (mesh_ctx_leader(c)) mesh_ctx_count(c, 0, 10 + mesh_ctx_ticket(c));
}

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  mesh_shared region;
  switch (op) {
    case MESH_OP_TASK: return mesh_f32_bits(-mesh_f32_from_bits(arg)) + mesh_ctx_thread(c);
    case COLLECTIVES_U32: collectives_u32(c, arg); break;
    case COLLECTIVES_U64: collectives_u64(c, arg); break;
    case COLLECTIVES_F32: collectives_f32(c, arg); break;
    case PLACES: places(c); break;
    case MEMORY: memory(c); break;
    case STRIDES: strides(c, arg); break;
    case STRAY: stray(c, arg); break;
    case REGION:
      mesh_ctx_set_u32(c, 8, mesh_ctx_shared(c, arg, 2, 8, &region) ? 1 : 2);  // region
      break;
    default: return MESH_R_BAD_OP;
  }
  return MESH_R_NONE;
}

MESH_PROGRAM(init, task);
