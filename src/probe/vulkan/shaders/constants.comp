#version 450
#extension GL_GOOGLE_include_directive : require
// The constants section.
#extension GL_EXT_shader_explicit_arithmetic_types_int16 : require
#include "common.glsl"

layout(constant_id = 1) const uint kSalt = 0;  // The seed, so that no cache has seen this code.
layout(constant_id = 2) const bool kAsArguments = false;
layout(constant_id = 3) const int kRepeat = 0;
layout(constant_id = 4) const int16_t kScale = 1s;
layout(constant_id = 5) const bool kFlag = false;

layout(push_constant) uniform Push { ConstantsPush job; };
layout(binding = 1) writeonly buffer Words { uint words[]; };

uint element(uint index) {
  int sum = 0;
  for (int k = 1; k <= kRepeat; ++k) sum += k;
  return uint(sum * int(kScale) + (kFlag ? 1000 : 0)) + index;
}

uint churn(uint word) {
  const int repeat = kAsArguments ? job.repeat : kRepeat;
  const int scale = kAsArguments ? job.scale : int(kScale);
  for (int k = 1; k <= repeat; ++k) word = word * uint(scale) + uint(k);
  if (kAsArguments ? job.flag != 0 : kFlag) word += 1000;
  return word ^ word >> 15;
}

void main() {
  const uint index = gl_GlobalInvocationID.x;
  uint word = random_word(kSalt, index % kChurnChains);
  // Unrolled, so that the constants change the code's size by more than a driver pads it.
  uint left = job.rounds;
  for (; left >= kChurnUnroll; left -= kChurnUnroll) {
    [[unroll]] for (uint i = 0; i < kChurnUnroll; ++i) word = churn(word);
  }
  for (; left != 0; --left) word = churn(word);
  words[index] = job.rounds == 0 ? element(index) : word;
}
