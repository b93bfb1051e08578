// A C program's tasks, which call the two functions that MESH_PROGRAM names.
#pragma once

#include <reside/device/detail/c/atomics.hpp>
#include <reside/device/detail/c/collectives.hpp>
#include <reside/device/detail/c/pipes.hpp>
#include <reside/device/tasks.hpp>

namespace reside::detail {

/// The program may write to the view through a pointer, of which the library sees nothing.
RESIDE_DEVICE mesh_ctx begin_c_task(Node& node, u64 ticket) {
  if (node.leader() && node_resources().view_bytes != 0)
    atomic<kStore, kRelaxed, Scope::node>(&node_watch().wrote_host, 1);
  return {node, static_cast<u32>(ticket)};
}

}  // namespace reside::detail

RESIDE_INIT(reside::Node& node) {
  const mesh_ctx c = reside::detail::begin_c_task(node, node.ticket());
  mesh_rt_init(&c);
}

RESIDE_TASK(task)(reside::Node& node, uint32_t op, uint32_t arg) {
  mesh_ctx c = reside::detail::begin_c_task(node, node.ticket());
  c.request_bytes = op == MESH_OP_REQ ? arg : 0;
  if (op != MESH_OP_INIT) return mesh_rt_task(&c, op, arg);
  mesh_rt_init(&c);
  return MESH_R_NONE;
}

#ifdef RESIDE_C_BATCH_SCOPE
#include <reside/device/service.hpp>

/// One node's share of a batch: op 0 for every `shares`-th argument below `fanout`. As a grid task,
/// it is the whole batch, and the nodes take the shares.
RESIDE_TASK(batch)(reside::RESIDE_C_BATCH_SCOPE& scope, uint32_t share, uint32_t shares,
                   uint32_t fanout) {
  using namespace reside::detail;
  reside::Node& node = node_of(scope);
  if constexpr (kSame<reside::RESIDE_C_BATCH_SCOPE, reside::Grid>) {
    share = node.index();
    shares = node.nodes();
  }
  if (share >= lesser(fanout, kMaxFanout)) return;
  Returns returns(Returns::of_calls);
  u64 number = 0;
  if (node.leader()) {
    returns.clear();
    number = atomic<kFetchAdd, kRelaxed, reside::Scope::device>(&own_ports().batches[share], 1);
  }
  number = node.broadcast(number, 0);
  for (u32 index = share;; index += shares) {
    const mesh_ctx c = begin_c_task(node, number * fanout + index);
    mesh_rt_task(&c, MESH_OP_TASK, index);
    if (index + shares >= fanout) return;
    returns.await_all(node);
    if (node.broadcast(has_failed() ? 1 : 0, 0) != 0) return;
  }
}
#endif
