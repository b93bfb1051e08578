// Memory that a library can use with no word in the manifest. A program that includes this header
// gets it for each of its grid tasks.
#pragma once

#include <reside/program.hpp>

namespace reside {
namespace detail {

RESIDE_DEVICE Array<u64, kWorkspaceWords>& workspace_words() {
  return arch::node_local<Array<u64, kWorkspaceWords>, kWorkspaceLocal>();
}

template <>
inline constexpr bool kHasWorkspace<Grid> = true;

template <class Threads>
RESIDE_DEVICE void take_workspace(Threads& grid, const u64* words) {
  if (grid.node().leader()) workspace_words() = {words[0], words[1], words[2]};
  grid.node().sync();
}

}  // namespace detail

/// `count` elements in device memory, which all nodes share and which start undefined in each task.
/// There is room for the task's largest writable array, and at least for scratch_bytes or 1 MiB.
template <class T>
RESIDE_DEVICE Span<T> workspace(Grid& /*grid*/, detail::usize count, Site site = Site()) {
  using namespace detail;
  const Span<u8> all = Parameter<Span<u8>>::read(workspace_words().items);
  if (count > all.size() / sizeof(T))
    fail(Cause::workspace_size, site, count * sizeof(T), all.size());
  return {reinterpret_cast<T*>(all.data()), count};
}

/// What the manifest leaves of this node's shared memory, aligned to 128 bytes. It starts undefined
/// in each task, and may be empty.
template <class T>
RESIDE_DEVICE Span<T> spare_shared(Grid& /*grid*/) {
  using namespace detail;
  return {
      reinterpret_cast<T*>(arch::shared_memory() + padded_bytes(on_chip_bytes(node_resources()))),
      static_cast<usize>(workspace_words()[2]) / sizeof(T)};
}

}  // namespace reside
