#include <cmath>
#include <numbers>

#include "support.hpp"

namespace {

class RandomNumbers : public OnEachDevice {
 protected:
  using Words = std::vector<unsigned>;

  static Words words(std::uint64_t seed, std::uint64_t stream, std::uint64_t block,
                     std::size_t count) {
    const auto out = device().allocate<unsigned>(count);
    device().load(test_program("random", 1, 2)).submit("words", seed, stream, block, out).wait();
    return out.download();
  }

  template <class T>
  struct Drawn {
    std::vector<T> uniform;
    std::vector<T> normal;
  };

  template <class T>
  static Drawn<T> draw(const reside::Device& on, unsigned nodes, std::size_t count) {
    const auto uniform = on.allocate<T>(count);
    const auto normal = on.allocate<T>(count);
    on.load(test_program("random", nodes, 2))
        .submit("draw_" + std::to_string(sizeof(T)), 7, uniform, normal)
        .wait();
    return {uniform.download(), normal.download()};
  }

  /// Kolmogorov and Smirnov's statistic. A true sample is above 1.95 once in 1,000 times.
  template <class T, class Distribution>
  static double misfit(std::vector<T> sample, Distribution distribution) {
    std::ranges::sort(sample);
    const auto n = static_cast<double>(sample.size());
    double worst = 0;
    double rank = 0.5;
    for (const T x : sample) worst = std::max(worst, std::abs(distribution(x) - rank++ / n));
    return worst * std::sqrt(n);
  }

  template <class T>
  static void expect_distributions() {
    constexpr std::size_t kCount = 200'000;
    const Drawn<T> drawn = draw<T>(device(), pick(3, 50), kCount);
    EXPECT_LT(misfit(drawn.uniform, [](double x) { return x; }), 1.95);
    const auto gauss = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
    EXPECT_LT(misfit(drawn.normal, gauss), 1.95);
    EXPECT_GT(misfit(drawn.normal, [&](double x) { return gauss(1.05 * x); }), 1.95);
    // With itself, with the next of its stream, and with the same of the next stream.
    for (const std::size_t lag : {0, 1, 5}) {
      double products = 0;
      for (std::size_t i = lag; i < kCount; ++i)
        products += drawn.normal[i] * drawn.normal[i - lag];
      EXPECT_NEAR(products / kCount, lag == 0 ? 1 : 0, 5 / std::sqrt(kCount)) << lag;
    }
    const Drawn<T> on_cpu = draw<T>(reside::Device::open("cpu"), 1, kCount);
    EXPECT_TRUE(bits_of(drawn.uniform) == bits_of(on_cpu.uniform));
    EXPECT_TRUE(bits_of(drawn.normal) == bits_of(on_cpu.normal));
  }
};

// The three lines for philox4x32 with 10 rounds in tests/kat_vectors of Random123.
TEST_P(RandomNumbers, GiveThePublishedAnswers) {
  EXPECT_EQ(words(0, 0, 0, 4), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words(~0ULL, ~0ULL, ~0ULL, 4), (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(words(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88, 4),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST_P(RandomNumbers, CountBlocksIn64Bits) {
  const Words across = words(5, 6, 0xffffffff, 8);
  EXPECT_EQ(Words(across.begin() + 4, across.end()), words(5, 6, 0x100000000, 4));
}

TEST_P(RandomNumbers, ComeFromTheWordsAsDocumented) {
  const Words w = words(7, 0, 0, 14);
  const auto two = [&](int i) { return std::uint64_t{w[i + 1]} << 32 | w[i]; };
  const auto box_muller = [](double u, double v) {
    return std::sqrt(-2 * std::log(u)) * std::sin(2 * std::numbers::pi * (v - 0.125));
  };
  const Drawn<float> narrow = draw<float>(device(), 1, 5);
  EXPECT_EQ(narrow.uniform[4], (w[4] >> 8) * 0x1p-24);
  EXPECT_NEAR(narrow.normal[0], box_muller((w[5] + 0.5) * 0x1p-32, w[6] * 0x1p-32), 1e-6);
  const Drawn<double> wide = draw<double>(device(), 1, 5);
  EXPECT_EQ(wide.uniform[4], (two(8) >> 11) * 0x1p-53);
  EXPECT_NEAR(wide.normal[0], box_muller(two(10) * 0x1p-64, two(12) * 0x1p-64), 1e-14);
}

TEST_P(RandomNumbers, HaveTheirDistributionsAndTheSameBitsEverywhere) {
  expect_distributions<float>();
  expect_distributions<double>();
}

DEVICE_SUITE(RandomNumbers);

}  // namespace
