// The collectives of <mesh/rt.h>, and the operators that it has for them.
#pragma once

#include <reside/device/detail/c/context.hpp>

namespace reside::detail {

/// C's maximum puts floats in IEEE total order, NaNs too, and returns an input unchanged.
struct TotalOrderMax {
  template <class T>
  RESIDE_DEVICE T operator()(T a, T b) const {
    return Extreme<true>::in_total_order(a, b);
  }
};

/// The identity stands in for the warps that a node lacks, so it counts even if it isn't neutral.
template <class T, class Op>
RESIDE_DEVICE T reduce_with_identity(Node& node, T value, T identity, Op op, Site site) {
  value = node.reduce(value, op, site);
  return node.warps() < kMaxWarps ? op(value, identity) : value;
}

}  // namespace reside::detail

// NOLINTBEGIN(misc-definitions-in-headers): a program has one C++ unit, and C calls these.
MESH_RT_FUNCTION void mesh_rt_block_barrier(const mesh_ctx* c, const char* file, unsigned line) {
  c->node.sync(reside::Site(file, line));
}

/// With no Node, it can't know which exchange a thread that has returned has marked. So it looks at
/// both, and a second barrier keeps threads from marking them meanwhile.
MESH_RT_FUNCTION void mesh_rt_threads_sync(const char* file, unsigned line) {
  using namespace reside::detail;
  const reside::Site site(file, line);
  gather_warp(Collective::node_sync, 0, site);
  arch::sync_node();
  for (const Exchange& exchange : node_exchanges().items) {
    if (const u32 absent = arch::peek(exchange.absent); absent != 0)
      give_up({Trouble::absent_thread, absent - 1}, WaitInfo{}, site);
  }
  arch::sync_node();
  break_spin(site);
}

MESH_RT_FUNCTION void mesh_rt_lanes_sync(const char* file, unsigned line) {
  reside::detail::Access::own_warp().sync(reside::Site(file, line));
}

MESH_RT_FUNCTION float mesh_rt_lanes_sum(float x, const char* file, unsigned line) {
  return reside::detail::Access::own_warp().sum(x, reside::Site(file, line));
}

MESH_RT_FUNCTION uint32_t mesh_rt_lanes_ballot(bool vote, const char* file, unsigned line) {
  return reside::detail::Access::own_warp().ballot(vote, reside::Site(file, line));
}

MESH_RT_FUNCTION uint32_t mesh_rt_lanes_shuffle(uint32_t x, uint32_t lane, const char* file,
                                                unsigned line) {
  using namespace reside::detail;
  return Access::own_warp().broadcast(x, lane % kLanes, reside::Site(file, line));
}

/// A lane with none that far below it is its own.
MESH_RT_FUNCTION uint32_t mesh_rt_lane_below(uint32_t distance) {
  distance %= reside::detail::kLanes;
  return mesh_rt_lane() - (mesh_rt_lane() >= distance ? distance : 0);
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define RESIDE_C_COLLECTIVES(name, T)                                                              \
  MESH_RT_FUNCTION T mesh_add_##name(T a, T b) {                                                   \
    return reside::detail::settle<reside::Sum, true>(reside::Sum{}(a, b));                         \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_max_##name(T a, T b) { return reside::detail::TotalOrderMax{}(a, b); }   \
  MESH_RT_FUNCTION T mesh_min_##name(T a, T b) {                                                   \
    return reside::detail::Extreme<false>::in_total_order(a, b);                                   \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_block_sum_##name(const mesh_ctx* c, T x, const char* file,            \
                                              unsigned line) {                                     \
    return c->node.sum(x, reside::Site(file, line));                                               \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_block_max_##name(const mesh_ctx* c, T x, const char* file,            \
                                              unsigned line) {                                     \
    return c->node.reduce(x, reside::detail::TotalOrderMax{}, reside::Site(file, line));           \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_block_scan_##name(const mesh_ctx* c, T x, bool inclusive,             \
                                               const char* file, unsigned line) {                  \
    return reside::detail::Access::both_scans(c->node, x, reside::Sum{}, reside::Sum::identity(x), \
                                              reside::Site(file, line))[inclusive ? 0 : 1];        \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_block_broadcast_##name(const mesh_ctx* c, T x, uint32_t from,         \
                                                    const char* file, unsigned line) {             \
    return c->node.broadcast(x, from, reside::Site(file, line));                                   \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_block_reduce_##name(                                                  \
      const mesh_ctx* c, T x, T identity, mesh_op_##name op, const char* file, unsigned line) {    \
    return reside::detail::reduce_with_identity(c->node, x, identity, op,                          \
                                                reside::Site(file, line));                         \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_block_scan_by_##name(const mesh_ctx* c, T x, T identity,              \
                                                  mesh_op_##name op, bool inclusive,               \
                                                  const char* file, unsigned line) {               \
    return reside::detail::Access::both_scans(c->node, x, op, identity,                            \
                                              reside::Site(file, line))[inclusive ? 0 : 1];        \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_lanes_reduce_##name(T x, mesh_op_##name op, const char* file,         \
                                                 unsigned line) {                                  \
    return reside::detail::Access::own_warp().reduce(x, op, reside::Site(file, line));             \
  }                                                                                                \
  MESH_RT_FUNCTION T mesh_rt_lanes_scan_##name(T x, mesh_op_##name op, const char* file,           \
                                               unsigned line) {                                    \
    return reside::detail::Access::own_warp().inclusive_scan(x, op, reside::Site(file, line));     \
  }
// NOLINTEND(bugprone-macro-parentheses)

RESIDE_C_COLLECTIVES(u32, uint32_t)
RESIDE_C_COLLECTIVES(u64, uint64_t)
RESIDE_C_COLLECTIVES(f32, float)
// NOLINTEND(misc-definitions-in-headers)
