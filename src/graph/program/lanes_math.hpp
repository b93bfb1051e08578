// The arithmetic on whole-warp values that attention and sampling share.
#pragma once

#include <reside/device/whole_warp.hpp>
#include <reside/program.hpp>

namespace reside::graph {

constexpr float kLog2E = 0x1.715476p0F;
constexpr float kLowest = -0x1.fffffep127F;

RESIDE_LANEWISE Lanes<float> floats_from(WholeWarp lanes, const Lanes<unsigned>& bits) {
  return lanes.map([](unsigned word) { return bit_cast<float>(word); }, bits);
}

/// 2^x for x up to 127, and 2^-126 below -126. Unlike exp2 it has no branch, so the CPU takes it in
/// vectors. Its error is under 2 ulp.
RESIDE_LANEWISE Lanes<float> two_to_the(WholeWarp lanes, const Lanes<float>& x) {
  using Floats = Lanes<float>;
  // A sum with this has no fraction, and its lowest bits are the biased exponent.
  constexpr float kShifter = 0x1.8p23F + 127;
  const Floats clamped = select(x < -126.0F, Floats(-126.0F), x);
  const Floats shifted = clamped + kShifter;
  const Floats rest = clamped - (shifted - kShifter);
  Floats power = fma(rest, Floats(0x1.3fa206p-13F), Floats(0x1.5f0b82p-10F));
  power = fma(rest, power, Floats(0x1.3b30ap-7F));
  power = fma(rest, power, Floats(0x1.c6af76p-5F));
  power = fma(rest, power, Floats(0x1.ebfbd8p-3F));
  power = fma(rest, power, Floats(0x1.62e43p-1F));
  power = fma(rest, power, Floats(1.0F));
  const auto exponent = lanes.map([](float sum) { return bit_cast<unsigned>(sum); }, shifted);
  return power * floats_from(lanes, exponent << 23U);
}

}  // namespace reside::graph
