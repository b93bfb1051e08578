#version 450
#extension GL_GOOGLE_include_directive : require
// Makes the probe's data.
#include "common.glsl"

layout(push_constant) uniform Push { FillPush job; };
layout(binding = 1) writeonly buffer Data { uvec4 data[]; };

void main() {
  for (uint i = gl_GlobalInvocationID.x; i < job.quads; i += BLOCKS * THREADS) {
    data[i] = uvec4(random_word(job.seed, 4 * i), random_word(job.seed, 4 * i + 1),
                    random_word(job.seed, 4 * i + 2), random_word(job.seed, 4 * i + 3));
  }
}
