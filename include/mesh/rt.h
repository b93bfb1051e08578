// The C interface for programs. docs/reference/c-programs.md is its reference.
//
// Each call is a macro around a mesh_rt_ function, which also takes the caller's file and line.
// `c` is a const mesh_ctx *. Every name here begins with mesh_ or MESH_.
#ifndef MESH_RT_H
#define MESH_RT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MESH_OP_TASK 0U
#define MESH_OP_INIT 1U
#define MESH_R_NONE 0U
#define MESH_R_BAD_OP 0xffffffffU

typedef struct mesh_ctx mesh_ctx;

typedef struct mesh_view {
  unsigned char* mesh_data;
  uint64_t mesh_bytes;
  bool mesh_is_scratch;
} mesh_view;

typedef struct mesh_shared {
  uint32_t mesh_offset;
  uint32_t mesh_bytes;
} mesh_shared;

/// Ends the source, and names `void init(c)` and `uint32_t task(c, uint32_t op, uint32_t arg)`.
#define MESH_PROGRAM(init, task)                                                   \
  MESH_RT_FUNCTION void mesh_rt_init(const mesh_ctx* mesh_c) { init(mesh_c); }     \
  MESH_RT_FUNCTION uint32_t mesh_rt_task(const mesh_ctx* mesh_c, uint32_t mesh_op, \
                                         uint32_t mesh_arg) {                      \
    return task(mesh_c, mesh_op, mesh_arg);                                        \
  }                                                                                \
  enum { mesh_source_needs_MESH_PROGRAM }

/// Declares i, and runs its body for i = thread, thread + threads, ... below n.
#define MESH_CTX_FOR_STRIDED(c, n, i) \
  for (uint32_t i = mesh_ctx_thread(c); (int64_t)(i) < (int64_t)(n); (i) = mesh_rt_stride(c, i))

// The view and the scratch, by byte offset. Out of range or misaligned, a read gives 0, a write is
// dropped, and a fault is recorded.
#define mesh_view_u8(v, off) mesh_rt_view_u8(v, off, MESH_RT_HERE)
#define mesh_view_u32(v, off) mesh_rt_view_u32(v, off, MESH_RT_HERE)
#define mesh_view_u64(v, off) mesh_rt_view_u64(v, off, MESH_RT_HERE)
#define mesh_view_f32(v, off) mesh_rt_view_f32(v, off, MESH_RT_HERE)
#define mesh_view_set_u8(v, off, x) mesh_rt_view_set_u8(v, off, x, MESH_RT_HERE)
#define mesh_view_set_u32(v, off, x) mesh_rt_view_set_u32(v, off, x, MESH_RT_HERE)
#define mesh_view_set_u64(v, off, x) mesh_rt_view_set_u64(v, off, x, MESH_RT_HERE)
#define mesh_view_set_f32(v, off, x) mesh_rt_view_set_f32(v, off, x, MESH_RT_HERE)
#define mesh_ctx_view_u8(c, off) mesh_view_u8(mesh_ctx_view(c), off)
#define mesh_ctx_view_u32(c, off) mesh_view_u32(mesh_ctx_view(c), off)
#define mesh_ctx_view_u64(c, off) mesh_view_u64(mesh_ctx_view(c), off)
#define mesh_ctx_view_f32(c, off) mesh_view_f32(mesh_ctx_view(c), off)
#define mesh_ctx_set_u8(c, off, x) mesh_view_set_u8(mesh_ctx_view(c), off, x)
#define mesh_ctx_set_u32(c, off, x) mesh_view_set_u32(mesh_ctx_view(c), off, x)
#define mesh_ctx_set_u64(c, off, x) mesh_view_set_u64(mesh_ctx_view(c), off, x)
#define mesh_ctx_set_f32(c, off, x) mesh_view_set_f32(mesh_ctx_view(c), off, x)

// `count` elements of `size` bytes at byte `off` of the node's shared memory. False, with a fault,
// if they are misaligned or don't fit. Accesses go by index, and are checked like the view's.
#define mesh_ctx_shared(c, off, count, size, out) \
  mesh_rt_shared(c, off, count, size, out, MESH_RT_HERE)
#define mesh_shared_get_u8(sh, i) mesh_rt_shared_get_u8(sh, i, MESH_RT_HERE)
#define mesh_shared_get_u32(sh, i) mesh_rt_shared_get_u32(sh, i, MESH_RT_HERE)
#define mesh_shared_get_u64(sh, i) mesh_rt_shared_get_u64(sh, i, MESH_RT_HERE)
#define mesh_shared_get_f32(sh, i) mesh_rt_shared_get_f32(sh, i, MESH_RT_HERE)
#define mesh_shared_set_u8(sh, i, x) mesh_rt_shared_set_u8(sh, i, x, MESH_RT_HERE)
#define mesh_shared_set_u32(sh, i, x) mesh_rt_shared_set_u32(sh, i, x, MESH_RT_HERE)
#define mesh_shared_set_u64(sh, i, x) mesh_rt_shared_set_u64(sh, i, x, MESH_RT_HERE)
#define mesh_shared_set_f32(sh, i, x) mesh_rt_shared_set_f32(sh, i, x, MESH_RT_HERE)

// Collectives, with the contracts of reside::Node and, for the last, reside::Warp.
#define mesh_ctx_block_barrier(c) mesh_rt_barrier(c, MESH_RT_HERE)
#define mesh_ctx_block_sum_u32(c, v) mesh_rt_sum_u32(c, v, MESH_RT_HERE)
#define mesh_ctx_block_sum_u64(c, v) mesh_rt_sum_u64(c, v, MESH_RT_HERE)
#define mesh_ctx_block_sum_f32(c, v) mesh_rt_sum_f32(c, v, MESH_RT_HERE)
#define mesh_ctx_block_max_u32(c, v) mesh_rt_max_u32(c, v, MESH_RT_HERE)
#define mesh_ctx_block_max_u64(c, v) mesh_rt_max_u64(c, v, MESH_RT_HERE)
#define mesh_ctx_block_max_f32(c, v) mesh_rt_max_f32(c, v, MESH_RT_HERE)
#define mesh_ctx_block_scan_u32(c, v, inclusive) mesh_rt_scan_u32(c, v, inclusive, MESH_RT_HERE)
#define mesh_ctx_block_scan_u64(c, v, inclusive) mesh_rt_scan_u64(c, v, inclusive, MESH_RT_HERE)
#define mesh_ctx_block_scan_f32(c, v, inclusive) mesh_rt_scan_f32(c, v, inclusive, MESH_RT_HERE)
#define mesh_ctx_block_broadcast_u32(c, v, thread) mesh_rt_broadcast_u32(c, v, thread, MESH_RT_HERE)
#define mesh_ctx_block_broadcast_u64(c, v, thread) mesh_rt_broadcast_u64(c, v, thread, MESH_RT_HERE)
#define mesh_ctx_block_broadcast_f32(c, v, thread) mesh_rt_broadcast_f32(c, v, thread, MESH_RT_HERE)
#define mesh_rt_warp_sum(v) mesh_rt_warp_sum_f32(v, MESH_RT_HERE)

#if defined(__CUDACC__) || defined(__HIPCC_RTC__)
#define MESH_RT_FUNCTION extern "C" __device__ __forceinline__
#elif defined(__cplusplus)
#define MESH_RT_FUNCTION extern "C"
#else
#define MESH_RT_FUNCTION
#endif

#define MESH_RT_HERE __FILE__, __LINE__
#define MESH_RT_SITE const char*, unsigned

MESH_RT_FUNCTION uint32_t mesh_ctx_thread(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_threads(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_lane(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_warp(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_warps(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_node(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_nodes(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_ticket(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_param(const mesh_ctx*);
MESH_RT_FUNCTION bool mesh_ctx_leader(const mesh_ctx*);
MESH_RT_FUNCTION mesh_view mesh_ctx_view(const mesh_ctx*);
MESH_RT_FUNCTION mesh_view mesh_ctx_scratch_view(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_ctx_view_len(const mesh_ctx*);
/// Atomically adds the last argument to counter 0 to 3. A larger index is ignored.
MESH_RT_FUNCTION void mesh_ctx_count(const mesh_ctx*, uint32_t, uint64_t);
MESH_RT_FUNCTION uint32_t mesh_f32_bits(float);
MESH_RT_FUNCTION float mesh_f32_from_bits(uint32_t);

// What the macros above call.
#define MESH_RT_DECLARE_ACCESSES(name, type)                                              \
  MESH_RT_FUNCTION type mesh_rt_view_##name(mesh_view, uint64_t, MESH_RT_SITE);           \
  MESH_RT_FUNCTION void mesh_rt_view_set_##name(mesh_view, uint64_t, type, MESH_RT_SITE); \
  MESH_RT_FUNCTION type mesh_rt_shared_get_##name(mesh_shared, uint64_t, MESH_RT_SITE);   \
  MESH_RT_FUNCTION void mesh_rt_shared_set_##name(mesh_shared, uint64_t, type, MESH_RT_SITE)
#define MESH_RT_DECLARE_COLLECTIVES(name, type)                                         \
  MESH_RT_FUNCTION type mesh_rt_sum_##name(const mesh_ctx*, type, MESH_RT_SITE);        \
  MESH_RT_FUNCTION type mesh_rt_max_##name(const mesh_ctx*, type, MESH_RT_SITE);        \
  MESH_RT_FUNCTION type mesh_rt_scan_##name(const mesh_ctx*, type, bool, MESH_RT_SITE); \
  MESH_RT_FUNCTION type mesh_rt_broadcast_##name(const mesh_ctx*, type, uint32_t, MESH_RT_SITE)

MESH_RT_DECLARE_ACCESSES(u8, uint8_t);
MESH_RT_DECLARE_ACCESSES(u32, uint32_t);
MESH_RT_DECLARE_ACCESSES(u64, uint64_t);
MESH_RT_DECLARE_ACCESSES(f32, float);
MESH_RT_DECLARE_COLLECTIVES(u32, uint32_t);
MESH_RT_DECLARE_COLLECTIVES(u64, uint64_t);
MESH_RT_DECLARE_COLLECTIVES(f32, float);
MESH_RT_FUNCTION bool mesh_rt_shared(const mesh_ctx*, uint64_t, uint64_t, uint64_t, mesh_shared*,
                                     MESH_RT_SITE);
MESH_RT_FUNCTION void mesh_rt_barrier(const mesh_ctx*, MESH_RT_SITE);
MESH_RT_FUNCTION float mesh_rt_warp_sum_f32(float, MESH_RT_SITE);
MESH_RT_FUNCTION uint32_t mesh_rt_stride(const mesh_ctx*, uint32_t);
MESH_RT_FUNCTION void mesh_rt_init(const mesh_ctx*);
MESH_RT_FUNCTION uint32_t mesh_rt_task(const mesh_ctx*, uint32_t, uint32_t);

#ifdef __cplusplus
#include <reside/device/detail/c/interface.hpp>
#endif

#endif
