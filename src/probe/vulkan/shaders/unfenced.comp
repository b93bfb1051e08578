#version 450
#extension GL_GOOGLE_include_directive : require
// Wrong on purpose: nothing orders the messages between blocks.
#define COHERENCE
#define FENCES false
#include "resident.glsl"
