#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(push_constant) uniform Push { StepPush job; };
layout(binding = 1) buffer Elements { float elements[]; };

void main() {
  precise float next = elements[gl_GlobalInvocationID.x] * 0.999 + float(job.step % 7);
  elements[gl_GlobalInvocationID.x] = next;
}
