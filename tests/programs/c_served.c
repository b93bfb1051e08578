// Batches, requests and jobs. tests/runtime/c_served_test.cpp has the manifest of these offsets.
#include <mesh/rt.h>

enum { JOB_BASE = 0, HELD = 8, WRONG = 12, RUNS = 64, TRIES = 128, JOB_OUT = 1024, PAYLOAD = 2048 };

// Counts the runs of each index. The last one waits while the host holds it.
static void count_run(const mesh_ctx* c, uint32_t index) {
  const uint32_t fanout = mesh_ctx_param(c);
  const uint32_t runs = mesh_ctx_view_u32(c, RUNS + 4 * index);
  while (index + 1 == fanout && mesh_ctx_view_u32(c, HELD) != 0) continue;
  if (mesh_ctx_block_sum_u32(c, runs) != runs * mesh_ctx_threads(c) ||
      mesh_ctx_ticket(c) != runs * fanout + index)
    mesh_ctx_set_u32(c, WRONG, 1);
  // The next call must wait for a warp that ends last.
  if (mesh_ctx_warp(c) + 1 != mesh_ctx_warps(c)) return;
  mesh_rt_nanosleep(1000);
  mesh_ctx_set_u32(c, RUNS + 4 * index, runs + 1);
}

// Reverses the request. One that begins with ? gets no response, and with ! too long a one.
static uint32_t reverse(const mesh_ctx* c) {
  const mesh_view request = mesh_ctx_request(c);
  const uint32_t length = mesh_view_len(request);
  const uint8_t first = mesh_view_is_empty(request) ? 0 : mesh_view_u8(request, 0);
  if (first == '?') return 42;
  MESH_CTX_FOR_STRIDED(c, length, i) {
    mesh_view_set_u8(mesh_ctx_response(c), length - 1 - i, mesh_view_u8(request, i));
  }
  if (mesh_ctx_warp(c) == 0) mesh_ctx_respond(c, first == '!' ? 1000 : length);  // respond
  return MESH_R_NONE;
}

// An item below 16 fails as many times as its number modulo 4.
static uint32_t do_item(const mesh_ctx* c, uint32_t low) {
  const uint64_t item = mesh_ctx_view_u64(c, JOB_BASE) + low;
  const uint32_t record = mesh_ctx_ticket(c) % MESH_PROG_RESULTS;
  if (!mesh_ctx_leader(c)) return MESH_R_NONE;
  if (item < 16 &&
      mesh_rt_atom_add(mesh_view_ptr(mesh_ctx_view(c)) + TRIES + 4 * item, 1) < item % 4)
    return MESH_R_JOB_FAIL;
  mesh_ctx_set_u64(c, JOB_OUT + 8 * record, item);
  mesh_ctx_set_u32(c, PAYLOAD + 4 * record, 0x64636261);
  return (uint32_t)(item % 1000);
}

static void init(const mesh_ctx* c) { (void)c; }

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  if (op == MESH_OP_REQ) return reverse(c);
  if (op == MESH_OP_JOB) return do_item(c, arg);
  count_run(c, arg);
  return MESH_R_NONE;
}

MESH_PROGRAM(init, task);
