#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(push_constant) uniform Push { StepPush job; };
layout(binding = 1) buffer Word { uint word; };

void main() {
  if (THREAD == 0) word = random_word(word, job.step);
}
