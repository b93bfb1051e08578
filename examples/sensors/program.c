// Summarises batches of sensor readings, in C.
//
//   op 0   makes the batch with the seed `arg`, and lists its outliers. Returns how many there are.
//   op 2   returns the bits of the mean of the first 32 outliers.
#include <mesh/rt.h>

enum { OP_OUTLIER_MEAN = 2 };
enum { VIEW_MEAN = 0, VIEW_DROP = 4, VIEW_CHECKSUM = 8, VIEW_COUNT = 16, VIEW_OUTLIERS = 32 };
enum { COUNT_BATCHES, COUNT_OUTLIERS };
enum { SENSORS = 4 };

static const float gains[SENSORS] = {1.0f, 0.5f, 1.25f, 0.75f};

static uint32_t mix(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x45d9f3bU;
  return x ^ (x >> 15);
}

// Leaves each sensor's calibration in scratch, where it stays from task to task.
static void init(const mesh_ctx* c) {
  MESH_CTX_FOR_STRIDED(c, SENSORS, i) {
    mesh_view_set_f32(mesh_ctx_scratch_view(c), 4UL * i, gains[i] / 1024);
  }
}

// Writes this thread's share of the readings above `limit` to the view, packed in thread order.
static uint32_t list_outliers(const mesh_ctx* c, mesh_shared readings, float limit) {
  uint32_t own = 0;
  MESH_CTX_FOR_STRIDED(c, mesh_ctx_param(c), i) {
    own += mesh_shared_get_f32(readings, i) > limit;
  }
  uint32_t next = mesh_ctx_block_scan_u32(c, own, false);
  MESH_CTX_FOR_STRIDED(c, mesh_ctx_param(c), i) {
    const float x = mesh_shared_get_f32(readings, i);
    if (x > limit) mesh_ctx_set_f32(c, VIEW_OUTLIERS + 4UL * next++, x);
  }
  return mesh_ctx_block_broadcast_u32(c, next, mesh_ctx_threads(c) - 1);
}

static uint32_t summarise(const mesh_ctx* c, uint32_t seed) {
  const uint32_t n = mesh_ctx_param(c);
  mesh_shared readings;
  if (!mesh_ctx_shared(c, 0, n, sizeof(float), &readings)) return MESH_R_NONE;
  MESH_CTX_FOR_STRIDED(c, n, i) {
    const float gain = mesh_view_f32(mesh_ctx_scratch_view(c), 4UL * (i % SENSORS));
    mesh_shared_set_f32(readings, i, gain * (float)(mix(mix(seed) + i) % 1024));
  }
  mesh_ctx_block_barrier(c);

  float sum = 0;
  float drop = 0;
  uint64_t checksum = 0;
  MESH_CTX_FOR_STRIDED(c, n, i) {
    const float x = mesh_shared_get_f32(readings, i);
    const float step = x - mesh_shared_get_f32(readings, (i + 1) % n);
    sum += x;
    if (step > drop) drop = step;
    checksum += mesh_f32_bits(x);
  }
  const float mean = mesh_ctx_block_sum_f32(c, sum) / (float)n;
  drop = mesh_ctx_block_max_f32(c, drop);
  checksum = mesh_ctx_block_sum_u64(c, checksum);
  const uint32_t outliers = list_outliers(c, readings, 2 * mean);
  if (mesh_ctx_leader(c)) {
    mesh_ctx_set_f32(c, VIEW_MEAN, mean);
    mesh_ctx_set_f32(c, VIEW_DROP, drop);
    mesh_ctx_set_u64(c, VIEW_CHECKSUM, checksum);
    mesh_ctx_set_u32(c, VIEW_COUNT, outliers);
    mesh_ctx_count(c, COUNT_BATCHES, 1);
    mesh_ctx_count(c, COUNT_OUTLIERS, outliers);
  }
  return outliers;
}

static uint32_t outlier_mean(const mesh_ctx* c) {
  // No collective of the node remains, so whole warps may return.
  if (mesh_ctx_warp(c) != 0) return MESH_R_NONE;
  const bool listed = mesh_ctx_lane(c) < mesh_ctx_view_u32(c, VIEW_COUNT);
  const float x = listed ? mesh_ctx_view_f32(c, VIEW_OUTLIERS + 4UL * mesh_ctx_lane(c)) : 0;
  const float count = mesh_rt_warp_sum(listed ? 1 : 0);
  return mesh_f32_bits(mesh_rt_warp_sum(x) / (count > 0 ? count : 1));
}

static uint32_t task(const mesh_ctx* c, uint32_t op, uint32_t arg) {
  if (op == MESH_OP_TASK) return summarise(c, arg);
  return op == OP_OUTLIER_MEAN ? outlier_mean(c) : MESH_R_BAD_OP;
}

MESH_PROGRAM(init, task);
