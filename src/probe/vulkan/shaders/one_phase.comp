#version 450
#extension GL_GOOGLE_include_directive : require
// A phase as a dispatch. One with no chunk and no state checks what the last phase published.
#define COHERENCE
#include "phase.glsl"

// Only the last block stores to host memory, since many stores to it can take longer than a phase.
void answer_host(uint own) {
  if (THREAD == 0) atomicAdd(mail[total_slot(job.step)], own);
  memoryBarrierBuffer();
  const bool last = THREAD == 0 && atomicAdd(mail[kMailCounter], 1) + 1 == (job.step + 1) * BLOCKS;
  memoryBarrierBuffer();
  if (last) sums[0] = atomicAdd(mail[total_slot(job.step)], 0);
}

void main() {
  start_chunk(job.step);
  uvec2 seen = uvec2(0);
  if (job.step != 0) seen = collect(job.step - 1);
  start_block_sums();
  const uint sum = finish_chunk() + update_state(job.step);
  if (job.step != 0 && is_stale(job.step - 1, seen)) atomicAdd(mail[kMailStale], 1);
  const uint own = block_sum(sum);
  publish(job.step, own);
  if (job.link == kLinkHost) {
    answer_host(own);
  } else if (THREAD == 0) {
    atomicAdd(sums[BLOCK], job.link == kLinkSum ? seen.x : own);
  }
}
