// A Grid for a kernel of one's own.
#pragma once

#include <reside/device/grid.hpp>

namespace reside {

/// What a Launcher passes to the kernel.
struct GridHandle {
  detail::GridState* state;
  detail::Signals* signals;
  detail::u64 deadline_ns;
};

/// Callers: every thread constructs one, as the kernel's first statement, and keeps it to the end.
/// Blocks and grids of 1 to 3 dimensions are numbered with x fastest. A block that isn't a whole
/// number of warps is a fault. A launch behind one that has faulted ends here.
class KernelGrid : public Grid {
 public:
  RESIDE_DEVICE explicit KernelGrid(const GridHandle& handle, Site site = Site()) {
    using namespace detail;
    if (node().leader()) {
      open_watch(&handle.state->alarm, handle.signals);
      node_watch().deadline_ns = handle.deadline_ns;
      node_watch().halted =
          static_cast<u32>(atomic<kLoad, kRelaxed, Scope::device>(&handle.state->alarm.halt));
      node_resources() = {};
      node_resources().shared_bytes = arch::shared_memory_bytes();
    }
    const unsigned threads = arch::thread_count();
    if (threads % kLanes != 0 || nodes() > kMaxNodes) {
      arch::sync_node();
      fail(Cause::block_shape, site, threads, nodes());
    }
    open_grid(*handle.state, node().thread());
    // A fault leaves barriers half passed, and reports that must stay as they are.
    if (node_watch().halted != 0) {
      depart();
      arch::exit_thread();
    }
  }

  KernelGrid(const KernelGrid&) = delete;
  KernelGrid& operator=(const KernelGrid&) = delete;

  RESIDE_DEVICE ~KernelGrid() {
    detail::Access::retire<Grid>(*this);
    detail::end_task(node().thread());
    if (node().thread() < detail::kLanes) detail::close_sums(node().thread());
    detail::depart();
  }
};

}  // namespace reside
