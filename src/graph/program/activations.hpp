// The activations that generated formulas call.
#pragma once

#include <reside/program.hpp>

namespace reside::graph {

inline float relu(float x) { return x < 0 ? 0 : x; }
inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }
inline float silu(float x) { return x / (1 + expf(-x)); }
inline float gelu(float x) { return 0.5F * x * erfcf(x * -0.70710678F); }
inline float gelu_tanh(float x) { return x * sigmoid(1.59576912F * fmaf(0.044715F * x * x, x, x)); }

}  // namespace reside::graph
