#version 450
#extension GL_GOOGLE_include_directive : require
#define COHERENCE coherent
#define FENCES true
#include "resident.glsl"
