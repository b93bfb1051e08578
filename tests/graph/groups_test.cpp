#include <cmath>
#include <complex>

#include "phase_support.hpp"

namespace {

class GroupPhases : public OnEachDevice {
 protected:
  static constexpr std::size_t kWidth = 630;
  static constexpr std::size_t kRoom = 640;

  std::vector<float> run(const reside::Device& on, unsigned nodes, unsigned warps) const {
    const auto out = on.upload(std::vector<float>(7 * in_.size()));
    on.load(phase_program("groups", nodes, warps, 0))
        .submit("run", on.upload(in_), on.upload(constants_),
                on.upload(std::vector<unsigned>(32 * kRoom)), out)
        .wait();
    return out.download();
  }

  std::span<const float> group_of(std::size_t i, std::size_t width) const {
    return std::span(in_).subspan(i - i % width, width);
  }

  double normed(std::size_t i, std::size_t width, bool centred) const {
    const auto count = static_cast<double>(width);
    double mean = 0;
    double variance = 0;
    for (const float x : group_of(i, width)) mean += centred ? x / count : 0;
    for (const float x : group_of(i, width)) variance += (x - mean) * (x - mean) / count;
    return (in_[i] - mean) / std::sqrt(variance + 1e-3) * constants_[i % width] +
           (centred ? constants_[kRoom + i % width] : 0);
  }

  double softmax(std::size_t i) const {
    double total = 0;
    for (const double x : group_of(i, kWidth)) total += std::exp(x - in_[i]);
    return 1 / total;
  }

  double rotated(std::size_t i, std::size_t width) const {
    const std::size_t pair = i % (width / 2);
    const std::size_t position = i / kWidth * 1000;
    const double angle = static_cast<float>(position) * constants_[2 * kRoom + pair];
    const auto head = group_of(i, width);
    const auto both =
        std::complex<double>(head[pair], head[pair + width / 2]) * std::polar(1.0, angle);
    return i % width == pair ? both.real() : both.imag();
  }

  std::vector<float> in_ = board_floats(3 * kWidth, 1, 3);
  std::vector<float> constants_ = board_floats(3 * kRoom, 2);
};

TEST_P(GroupPhases, MatchDoublesWithTheSameBitsOnAnyGrid) {
  in_[5] = 96;  // Its exponential is no float.
  const auto out = run(device(), pick(3, 100), pick(2, 16));
  EXPECT_TRUE(bits_of(out) == bits_of(run(reside::Device::open("cpu"), 1, 1)));
  for (std::size_t i = 0; i < in_.size(); ++i) {
    const std::array expected{normed(i, kWidth, false),
                              normed(i, 7, false),
                              normed(i, kWidth, true),
                              normed(i, 45, true),
                              softmax(i),
                              rotated(i, 6),
                              rotated(i, 70)};
    for (std::size_t phase = 0; phase < expected.size(); ++phase) {
      const double error = 1e-5 * std::abs(expected[phase]) + (phase == 4 ? 1e-37 : 2e-6);
      ASSERT_NEAR(out[phase * in_.size() + i], expected[phase], error) << phase << " " << i;
    }
  }
}

DEVICE_SUITE(GroupPhases);

}  // namespace
