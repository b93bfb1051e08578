// The activations that generated formulas call. Those of exponentials have no branch, so that
// several overlap, and are within 4 ulp.
#pragma once

#include <reside/program.hpp>

namespace reside::graph {

/// e^x is `power * (1 + rest)`.
struct Exponential {
  /// x is from -87 to 87, or a NaN.
  RESIDE_DEVICE explicit Exponential(float x) {
    // A sum with this has no fraction, and its lowest bits are the biased exponent.
    constexpr float kShifter = 0x1.8p23F + 127;
    const float shifted = fmaf(x, 0x1.715476p0F, kShifter);
    const float whole = shifted - kShifter;
    const float r = fmaf(whole, -0x1.7f7d1cp-20F, fmaf(whole, -0x1.62e4p-1F, x));
    const float square = r * r;
    const float high =
        fmaf(square, fmaf(r, 1.0F / 5040, 1.0F / 720), fmaf(r, 1.0F / 120, 1.0F / 24));
    rest = fmaf(square, fmaf(square, high, fmaf(r, 1.0F / 6, 0.5F)), r);
    power = bit_cast<float>(bit_cast<unsigned>(shifted) << 23);
  }

  float power;
  float rest;
};

/// By Newton's method, for x from 1 to 2^126.
RESIDE_DEVICE float reciprocal(float x) {
  float y = bit_cast<float>(0x7ef311c7 - bit_cast<unsigned>(x));
  RESIDE_UNROLL
  for (unsigned step = 0; step < 3; ++step) y = fmaf(y, fmaf(-x, y, 1), y);
  return y;
}

RESIDE_DEVICE float sigmoid(float x) {
  const Exponential e(x < -87 ? 87 : x > 87 ? -87 : -x);
  const float y = reciprocal(fmaf(e.power, e.rest, e.power + 1));
  return x < -87 ? 0 : y;
}

RESIDE_DEVICE float quick_tanh(float x) {
  const Exponential e(fabsf(x) > 10 ? 20 : 2 * fabsf(x));
  const float above_one = fmaf(e.power, e.rest, e.power - 1);
  return copysignf(fabsf(x) > 9 ? 1 : above_one * reciprocal(above_one + 2), x);
}

RESIDE_DEVICE float relu(float x) { return x < 0 ? 0 : x; }
RESIDE_DEVICE float silu(float x) { return x * sigmoid(x); }
RESIDE_DEVICE float gelu(float x) { return 0.5F * x * erfcf(x * -0.70710678F); }
RESIDE_DEVICE float gelu_tanh(float x) {
  return x * sigmoid(1.59576912F * fmaf(0.044715F * x * x, x, x));
}

}  // namespace reside::graph
