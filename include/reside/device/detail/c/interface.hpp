// The functions that <mesh/rt.h> declares, over the C++ device library, and a C program's two
// tasks.
#pragma once

#include <reside/device/detail/c/names.hpp>
#include <reside/device/tasks.hpp>

struct mesh_ctx {
  reside::Node& node;
};

namespace reside::detail {

RESIDE_DEVICE View view_of(mesh_view view) {
  return {view.mesh_data, view.mesh_bytes,
          view.mesh_is_scratch ? Cause::scratch_region : Cause::view_access};
}

/// Null, with a fault, outside the region. Volatile, since C programs may poll an element.
template <class T>
RESIDE_DEVICE volatile T* shared_element(mesh_shared region, u64 index, Site site) {
  if (index >= region.mesh_bytes / sizeof(T)) {
    record_fault(Cause::shared_index, WaitInfo{}, site, index, region.mesh_bytes / sizeof(T));
    return nullptr;
  }
  const u32 offset = region.mesh_offset + static_cast<u32>(index * sizeof(T));
  if (region.mesh_offset % sizeof(T) != 0) {
    record_fault(Cause::shared_region, WaitInfo{}, site, offset, sizeof(T),
                 node_resources().shared_bytes);
    return nullptr;
  }
  return reinterpret_cast<T*>(arch::shared_memory() + offset);
}

template <class T>
RESIDE_DEVICE T read_shared(mesh_shared region, u64 index, Site site) {
  // On a GPU, a look at the clock would cost as much as the read.
  if constexpr (!arch::kBranchesAreSlow) break_spin(site);
  const volatile T* at = shared_element<T>(region, index, site);
  return at != nullptr ? *at : T{};
}

/// C's maximum puts floats in IEEE total order, NaNs too, and returns an input unchanged.
struct TotalOrderMax {
  template <class T>
  RESIDE_DEVICE T operator()(T a, T b) const {
    return Extreme<true>::in_total_order(a, b);
  }
};

}  // namespace reside::detail

// NOLINTBEGIN(misc-definitions-in-headers): a program has one C++ unit, and C calls these.
MESH_RT_FUNCTION uint32_t mesh_ctx_thread(const mesh_ctx* c) { return c->node.thread(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_threads(const mesh_ctx* c) { return c->node.threads(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_lane(const mesh_ctx* c) { return c->node.warp().lane(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_warp(const mesh_ctx* c) { return c->node.warp().index(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_warps(const mesh_ctx* c) { return c->node.warps(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_node(const mesh_ctx* c) { return c->node.index(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_nodes(const mesh_ctx* c) { return c->node.nodes(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_ticket(const mesh_ctx* c) { return c->node.ticket(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_param(const mesh_ctx* c) { return c->node.param(); }
MESH_RT_FUNCTION bool mesh_ctx_leader(const mesh_ctx* c) { return c->node.leader(); }
MESH_RT_FUNCTION uint32_t mesh_ctx_view_len(const mesh_ctx* c) { return c->node.view().size(); }

MESH_RT_FUNCTION mesh_view mesh_ctx_view(const mesh_ctx* /*c*/) {
  const reside::detail::Resources& mesh = reside::detail::node_resources();
  return {mesh.view, mesh.view_bytes, false};
}

MESH_RT_FUNCTION mesh_view mesh_ctx_scratch_view(const mesh_ctx* /*c*/) {
  const reside::detail::Resources& mesh = reside::detail::node_resources();
  return {mesh.scratch, mesh.scratch_bytes, true};
}

MESH_RT_FUNCTION void mesh_ctx_count(const mesh_ctx* c, uint32_t counter, uint64_t amount) {
  c->node.count(counter, amount);
}

MESH_RT_FUNCTION uint32_t mesh_f32_bits(float x) { return reside::detail::bit_cast<uint32_t>(x); }
MESH_RT_FUNCTION float mesh_f32_from_bits(uint32_t x) { return reside::detail::bit_cast<float>(x); }

/// Saturates, so that a loop up to the largest count ends.
MESH_RT_FUNCTION uint32_t mesh_rt_stride(const mesh_ctx* c, uint32_t i) {
  return i + reside::detail::lesser(c->node.threads(), ~i);
}

MESH_RT_FUNCTION bool mesh_rt_shared(const mesh_ctx* /*c*/, uint64_t offset, uint64_t count,
                                     uint64_t size, mesh_shared* out, const char* file,
                                     unsigned line) {
  namespace detail = reside::detail;
  const uint32_t limit = detail::node_resources().shared_bytes;
  // The factors are cut short, so that their product can't wrap around to a size that fits.
  const uint64_t bytes = detail::lesser<uint64_t>(count, ~0U) * detail::lesser<uint64_t>(size, ~0U);
  const uint64_t alignment = size & (0 - size);
  const bool fits =
      size != 0 && (offset & (alignment - 1)) == 0 && offset <= limit && bytes <= limit - offset;
  *out = fits ? mesh_shared{static_cast<uint32_t>(offset), static_cast<uint32_t>(bytes)}
              : mesh_shared{};
  if (!fits) {
    detail::record_fault(detail::Cause::shared_region, {}, reside::Site(file, line), offset, bytes,
                         limit);
  }
  return fits;
}

MESH_RT_FUNCTION void mesh_rt_barrier(const mesh_ctx* c, const char* file, unsigned line) {
  c->node.sync(reside::Site(file, line));
}

MESH_RT_FUNCTION float mesh_rt_warp_sum_f32(float x, const char* file, unsigned line) {
  return reside::detail::Access::own_warp().sum(x, reside::Site(file, line));
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define RESIDE_C_ACCESSES(name, T)                                                               \
  MESH_RT_FUNCTION T mesh_rt_view_##name(mesh_view view, uint64_t offset, const char* file,      \
                                         unsigned line) {                                        \
    return reside::detail::view_of(view).get<T>(offset, reside::Site(file, line));               \
  }                                                                                              \
  MESH_RT_FUNCTION void mesh_rt_view_set_##name(mesh_view view, uint64_t offset, T x,            \
                                                const char* file, unsigned line) {               \
    reside::detail::view_of(view).set(offset, x, reside::Site(file, line));                      \
  }                                                                                              \
  MESH_RT_FUNCTION T mesh_rt_shared_get_##name(mesh_shared region, uint64_t i, const char* file, \
                                               unsigned line) {                                  \
    return reside::detail::read_shared<T>(region, i, reside::Site(file, line));                  \
  }                                                                                              \
  MESH_RT_FUNCTION void mesh_rt_shared_set_##name(mesh_shared region, uint64_t i, T x,           \
                                                  const char* file, unsigned line) {             \
    volatile T* at = reside::detail::shared_element<T>(region, i, reside::Site(file, line));     \
    if (at != nullptr) *at = x;                                                                  \
  }

#define RESIDE_C_COLLECTIVES(name, T)                                                              \
  MESH_RT_FUNCTION T mesh_rt_sum_##name(const mesh_ctx* c, T x, const char* file, unsigned line) { \
    return c->node.sum(x, reside::Site(file, line));                                               \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_max_##name(const mesh_ctx* c, T x, const char* file, unsigned line) { \
    return c->node.reduce(x, reside::detail::TotalOrderMax{}, reside::Site(file, line));           \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_scan_##name(const mesh_ctx* c, T x, bool inclusive, const char* file, \
                                         unsigned line) {                                          \
    const auto both = reside::detail::Access::prefix_sums(c->node, x, reside::Site(file, line));   \
    return inclusive ? both[0] : both[1];                                                          \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_broadcast_##name(const mesh_ctx* c, T x, uint32_t from,               \
                                              const char* file, unsigned line) {                   \
    return c->node.broadcast(x, from, reside::Site(file, line));                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
RESIDE_C_ACCESSES(u8, uint8_t)
RESIDE_C_ACCESSES(u32, uint32_t) RESIDE_C_COLLECTIVES(u32, uint32_t)
RESIDE_C_ACCESSES(u64, uint64_t) RESIDE_C_COLLECTIVES(u64, uint64_t)
RESIDE_C_ACCESSES(f32, float) RESIDE_C_COLLECTIVES(f32, float)
// NOLINTEND(misc-definitions-in-headers)

RESIDE_INIT(reside::Node& node) {
  // clang-format on
  const mesh_ctx c{node};
  mesh_rt_init(&c);
}

RESIDE_TASK(task)(reside::Node& node, uint32_t op, uint32_t arg) {
  const mesh_ctx c{node};
  if (op != MESH_OP_INIT) return mesh_rt_task(&c, op, arg);
  mesh_rt_init(&c);
  return MESH_R_NONE;
}
