#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(binding = 1) buffer Word { uint word; };
layout(binding = 3) writeonly buffer Answer { uint answer; };  // In host memory.

void main() {
  if (THREAD != 0) return;
  const uint next = random_word(word, 0);
  word = next;
  answer = next;
}
