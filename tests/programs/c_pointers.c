// The lanes, operators, pointers and atomics of <mesh/rt.h>. Outputs are rows of 32-bit words from
// byte 256 of the view, with a word for each thread.
#include <mesh/rt.h>

enum { LANES = 2, OPERATORS, POINTERS, LOCKED, SLEEP, MISTAKE };
enum { LOCK = 0, TOTAL = 4, BITS = 8, WIDE = 16, ROWS = 256 };

static void put(const mesh_ctx* c, uint32_t row, uint32_t value) {
  mesh_ctx_set_u32(c, ROWS + 4 * (row * mesh_rt_ntid() + mesh_rt_tid()), value);
}

static void lanes(const mesh_ctx* c) {
  const uint32_t x = 1000 + mesh_rt_tid();
  put(c, 0, mesh_rt_shfl_idx(x, 32 + 5));
  put(c, 1, mesh_rt_shfl_bfly(x, 9));
  put(c, 2, mesh_rt_shfl_up(x, 3));
  put(c, 3, mesh_rt_ballot(mesh_rt_lane() % 3 == 0));
  put(c, 4, (uint32_t)mesh_rt_shfl_idx_f((float)x, 31));
  put(c, 5, mesh_rt_ctaid() == mesh_ctx_node(c) && mesh_rt_smid() < mesh_ctx_sms(c));
  put(c, 6, 10 * mesh_ctx_systems(c) + mesh_ctx_system(c));
}

// Its order matters.
static uint32_t append_digit(uint32_t first, uint32_t second) { return first * 3 + second; }

static void operators(const mesh_ctx* c) {
  const uint32_t x = (mesh_rt_tid() * 37 + 11) % 101;
  put(c, 0, mesh_ctx_block_reduce_u32(c, x + 5, UINT32_MAX, mesh_min_u32));
  put(c, 1, (uint32_t)(mesh_ctx_block_reduce_u64(c, (uint64_t)x << 32, 0, mesh_rt_add_u64) >> 32));
  put(c, 2, (uint32_t)mesh_ctx_block_reduce_f32(c, -1.0F - (float)x, 0.0F, mesh_rt_max_f32));
  put(c, 3, mesh_ctx_block_scan_u32_op(c, x, 0, mesh_max_u32, true));
  put(c, 4, (uint32_t)mesh_ctx_block_scan_f32_op(c, (float)x, 777.0F, mesh_min_f32, false));
  put(c, 5, (uint32_t)mesh_warp_reduce_u64(x, mesh_max_u64));
  put(c, 6, (uint32_t)mesh_rt_warp_reduce_f32((float)x, mesh_rt_add_f32));
  put(c, 7, mesh_warp_scan_u32(x, append_digit));
  put(c, 8, (uint32_t)mesh_rt_max_f32(3.0F, 4.0F));
}

// Passes each thread's word to the thread below it, by each way there is.
static void pointers(const mesh_ctx* c) {
  const uint32_t t = mesh_rt_tid();
  const uint32_t next = (t + 1) % mesh_rt_ntid();
  uint32_t length = 0;
  uint8_t* scratch = mesh_ctx_scratch_ptr(c, &length);
  mesh_shared words;
  mesh_view part;
  if (!mesh_ctx_shared(c, 16, mesh_rt_ntid(), 4, &words) ||
      !mesh_view_sub(mesh_ctx_scratch_view(c), 6, length - 6, &part)) {
    return;
  }
  mesh_shared_set_unchecked_u32(words, t, 100 + t);
  mesh_rt_wr64(scratch + 32 * (size_t)t + 8, (uint64_t)t << 32);
  mesh_rt_wrf(scratch + 32 * (size_t)t + 16, (float)t);
  mesh_rt_wr(scratch + 32 * (size_t)t + 20, 0x100 * t);
  mesh_rt_wrb(scratch + 32 * (size_t)t + 24, (uint8_t)t);
  mesh_rt_bar_sync();
  put(c, 0, mesh_shared_get_unchecked_u32(words, next));
  put(c, 1, mesh_rt_rd((const uint8_t*)(mesh_shared_ptr_u32(words) + next)));
  put(c, 2, (uint32_t)(mesh_rt_rd64(scratch + 32 * (size_t)next + 8) >> 32));
  put(c, 3, (uint32_t)mesh_rt_rdf(mesh_view_ptr(part) + 32 * (size_t)next + 10));
  put(c, 4, mesh_view_u32(part, 32 * next + 14) + mesh_view_u8(part, 32 * next + 18));
  put(c, 5, mesh_view_len(part) + mesh_view_is_empty(part));
  put(c, 6, mesh_ctx_scratch_bytes(c) + mesh_ctx_shared_len(c));
}

// Adds to a plain word under a lock of the program's own. `fenced` is false for a race.
static uint32_t locked(const mesh_ctx* c, bool fenced) {
  uint8_t* view = mesh_view_ptr(mesh_ctx_view(c));
  uint32_t length = 0;
  uint32_t* plain = (uint32_t*)mesh_ctx_scratch_ptr(c, &length);
  mesh_rt_red_add(view + TOTAL, 2);
  mesh_rt_atom_or(view + BITS, 1U << mesh_rt_lane());
  if (mesh_rt_lane() == 0) {
    while (mesh_rt_atom_cas(view + LOCK, 0, 1) != 0) mesh_rt_nanosleep(64);
    if (fenced) mesh_rt_fence_acq_rel();
    *plain += 1;
    mesh_rt_st_release64(view + WIDE, mesh_rt_ld_relaxed64(view + WIDE) + (1ULL << 32));
    mesh_ctx_count(c, 0, 1);
    mesh_rt_st_release(view + LOCK, 0);
  }
  mesh_rt_warp_sync();
  mesh_ctx_block_barrier(c);
  if (!mesh_ctx_leader(c)) return 0;
  mesh_rt_atom_and(view + BITS, 0xffff);
  mesh_rt_fence_sc();
  mesh_rt_st_relaxed(view + WIDE + 8,
                     mesh_rt_atom_add(view + TOTAL, 0) + mesh_rt_ld_acquire(view + LOCK));
  return (uint32_t)(mesh_rt_ld_acquire64(view + WIDE) >> 32) + 100 * mesh_ctx_counter(c, 0) +
         mesh_ctx_counter(c, 4);
}

static uint32_t slept(uint32_t nanoseconds) {
  const uint64_t start = mesh_rt_gtimer();
  mesh_rt_nanosleep(nanoseconds);
  return mesh_rt_gtimer() - start >= nanoseconds;
}

static void mistake(const mesh_ctx* c, uint32_t which) {
  uint8_t* view = mesh_view_ptr(mesh_ctx_view(c));
  mesh_view part;
  if (which == 0) mesh_rt_trap();                                         // trap
  if (which == 1) mesh_rt_atom_add(view + 2, 1);                          // misaligned
  if (which == 2) mesh_view_sub(mesh_ctx_view(c), 8, UINT32_MAX, &part);  // no part
  if (which == 3 && mesh_view_sub(mesh_ctx_view(c), 8, 4, &part)) mesh_view_u32(part, 4);  // past
  if (which == 4 && mesh_view_sub(mesh_ctx_view(c), 2, 8, &part)) mesh_view_u32(part, 0);  // odd
  if (which == 5 && mesh_ctx_warp(c) == 0) mesh_rt_bar_sync();   // barrier
  while (which == 6 && mesh_rt_ld_relaxed(view) == 0) continue;  // spin
}

static void init(const mesh_ctx* c) { (void)c; }

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  switch (op) {
    case LANES: lanes(c); break;
    case OPERATORS: operators(c); break;
    case POINTERS: pointers(c); break;
    case LOCKED: return locked(c, arg != 0);
    case SLEEP: return slept(arg);
    case MISTAKE: mistake(c, arg); break;
    default: return MESH_R_BAD_OP;
  }
  return MESH_R_NONE;
}

MESH_PROGRAM(init, task);
