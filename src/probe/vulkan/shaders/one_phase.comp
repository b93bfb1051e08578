#version 450
#extension GL_GOOGLE_include_directive : require
// A phase as a dispatch. One with no chunk and no state checks what the last phase published.
#define COHERENCE
#include "phase.glsl"

void main() {
  start_chunk(job.step);
  uvec2 seen = uvec2(0);
  if (job.step != 0) seen = collect(job.step - 1);
  start_block_sums();
  const uint sum = finish_chunk() + update_state(job.step);
  if (job.step != 0 && is_stale(job.step - 1, seen)) atomicAdd(mail[kMailStale], 1);
  const uint own = block_sum(sum);
  publish(job.step, own);
  if (THREAD != 0) return;
  if (job.link == kLinkHost) {
    sums[BLOCK] = own;
  } else {
    atomicAdd(sums[BLOCK], job.link == kLinkSum ? seen.x : own);
  }
}
