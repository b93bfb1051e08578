#version 450
#extension GL_GOOGLE_include_directive : require
// The bandwidth section: passes over the data, with no barrier between them.
#include "common.glsl"
#include "block_sum.glsl"

layout(constant_id = 1) const uint kPattern = 0;

layout(push_constant) uniform Push { StreamPush job; };
layout(binding = 0) restrict readonly buffer Data { uvec4 data[]; };
layout(binding = 1) restrict writeonly buffer Scaled { uvec4 scaled[]; };
layout(binding = 3) restrict writeonly buffer Sums { uint sums[]; };

uint sum = 0;

void visit(uint index, uvec4 quad) {
  if (kPattern == kPatternScale) {
    scaled[index] = quad * job.factor;
  } else {
    sum += sum_of(quad);
  }
}

void sweep(uint at, uint stride, uint end) {
  const uint kLoads = 4;
  if (kPattern != kPatternRead) {
    [[dont_unroll]] for (; at + (kLoads - 1) * stride < end; at += kLoads * stride) {
      uvec4 loaded[kLoads];
      [[unroll]] for (uint k = 0; k < kLoads; ++k) loaded[k] = data[at + k * stride];
      [[unroll]] for (uint k = 0; k < kLoads; ++k) visit(at + k * stride, loaded[k]);
    }
  }
  [[dont_unroll]] for (; at < end; at += stride) visit(at, data[at]);
}

void main() {
  start_block_sums();
  for (uint pass = 0; pass < job.passes; ++pass) {
    const uint start = pass * job.zero;
    if (kPattern == kPatternChunks) {
      const uint chunk = job.chunk_quads;
      for (uint first = start + BLOCK * chunk; first < job.quads; first += BLOCKS * chunk)
        sweep(first + THREAD, THREADS, min(first + chunk, job.quads));
    } else {
      sweep(start + gl_GlobalInvocationID.x, BLOCKS * THREADS, job.quads);
    }
  }
  sum = block_sum(sum);
  if (THREAD == 0) sums[BLOCK] = sum;
}
