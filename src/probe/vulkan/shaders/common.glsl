// The start of every shader. The arithmetic is that of program/protocol.hpp.
#extension GL_EXT_control_flow_attributes : require

#include "protocol.glsl"

layout(local_size_x_id = 0) in;

#define THREAD gl_LocalInvocationID.x
#define THREADS gl_WorkGroupSize.x
#define BLOCK gl_WorkGroupID.x
#define BLOCKS gl_NumWorkGroups.x

uint random_word(uint seed, uint index) {
  uint bits = index * 0x9e3779b1u + seed;
  bits = (bits ^ bits >> 15) * 0x85ebca6bu;
  return bits ^ bits >> 13;
}

uint sum_of(uvec4 quad) { return quad.x + quad.y + quad.z + quad.w; }
