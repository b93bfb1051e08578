// The work between barriers, the same for ours and for CUDA's.
#pragma once

#include "protocol.hpp"

namespace reside::probing {

/// In each iteration a block takes over another's words, a further one each time, and adds the seed
/// to them. With groups, the words then move on within the group. Every word is read once and
/// carried to the end, so one stale read spoils the result.
///
/// The words are three planes: two that alternate, and one for the groups.
template <class Global, class Local>
void exchange(Place place, const SyncArguments& job, Global global_barrier, Local local_barrier) {
  const u32 each = place.threads * job.loads_stores;
  const u32 plane = each * place.blocks;
  const auto move = [&](u32 from, u32 to, u32 amount) {
    PROBE_NO_UNROLL
    for (u32 i = place.thread; i < each; i += place.threads)
      job.words[to + i] = job.words[from + i] + amount;
  };
  const u32 own = place.block * each;
  const u32 mate = job.groups == 0 ? 0 : Groups{place.blocks, job.groups}.next(place.block) * each;
  u32 source = place.block;
  for (u32 i = 0; i < job.iterations; ++i) {
    source = source + 1 == place.blocks ? 0 : source + 1;
    const u32 to = (i + 1) % 2 * plane + own;
    move(i % 2 * plane + source * each, job.groups == 0 ? to : 2 * plane + own, job.seed | 1);
    if (job.groups != 0) {
      local_barrier();
      move(2 * plane + mate, to, 0);
    }
    global_barrier();
  }
}

}  // namespace reside::probing
