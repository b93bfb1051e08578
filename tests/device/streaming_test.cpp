#include <cmath>
#include <numeric>

#include "support.hpp"

namespace {

class Streaming : public OnEachDevice {
 protected:
  static reside::Mesh load(unsigned nodes = 1) {
    const char* manifest = on_amd() ? "shared_bytes = 55296" : "shared_bytes = 90000";
    return device().load(test_program("streaming", nodes, 2, manifest), {}, reside::Seconds(60));
  }

  static reside::Buffer<std::uint32_t> counting() {
    std::vector<std::uint32_t> words(50'000);
    std::iota(words.begin(), words.end(), 0);
    return device().upload(words);
  }

  static void expect_tiles(const char* task) {
    if (on_amd()) GTEST_SKIP() << "it needs more than 64 KiB of shared memory";
    reside::Mesh mesh = load(pick(1, 132));
    auto source = counting();
    EXPECT_EQ(mesh.submit(task, source, pick(20, 2000)).wait().as<unsigned>(), 0);
    source.upload(std::vector<std::uint32_t>(1000));
    EXPECT_GT(mesh.submit(task, source, 20).wait().as<unsigned>(), 0);
  }
};

TEST_P(Streaming, RingDeliversTiles) { expect_tiles("stream"); }

TEST_P(Streaming, RingDeliversTilesWithCopiesByLane) { expect_tiles("stream_by_lanes"); }

TEST_P(Streaming, RingsOfEveryKindTakeTurnsInOneMemory) { expect_tiles("stream_every_way"); }

TEST_P(Streaming, RingMistakesAreFaults) {
  if (on_amd()) GTEST_SKIP() << "it needs more than 64 KiB of shared memory";
  reside::Mesh mesh = load();
  unsigned mistake = 0;
  for (const char* cause : {"outside shared memory", "empty ring", "at 4 past a multiple of 16",
                            "28016 bytes", "waited for a tile", "full ring"}) {
    mesh.set_deadline(reside::Seconds(0.3));
    EXPECT_THAT(message_of<reside::Fault>(
                    [&] { mesh.submit("misuse_ring", counting(), mistake++).wait(); }),
                AllOf(HasSubstr(cause), HasSubstr("streaming.cpp:")));
    mesh.set_deadline(reside::kDefaultDeadline);
    mesh.reset();
    EXPECT_EQ(mesh.submit("stream", counting(), 4).wait().as<unsigned>(), 0);
  }
}

TEST_P(Streaming, OnChipKeepsWhatFits) {
  if (on_amd()) GTEST_SKIP() << "it needs more than 64 KiB of shared memory";
  EXPECT_EQ(load().submit("keep", counting()).wait().as<unsigned>(), 0);
}

TEST_P(Streaming, ExactSumEqualsSumOver) {
  for (const unsigned nodes : {1, 5, pick(12, 132)})
    EXPECT_EQ(load(nodes).submit("exact_sums", counting(), pick(7, 3000)).wait().as<unsigned>(), 0)
        << nodes;
}

TEST_P(Streaming, ExactSumOutOfOrderIsAFault) {
  for (const unsigned mistake : {0, 1, 2})
    EXPECT_THAT(message_of<reside::Fault>([&] { load().submit("misuse_sum", mistake).wait(); }),
                HasSubstr("ExactSum out of order"))
        << mistake;
}

TEST_P(Streaming, WarpSumsInGroupsAndIntoMemory) {
  EXPECT_EQ(load().submit("warp_sums").wait().as<unsigned>(), 0);
  for (const auto& widths : {std::pair(0, 0), {3, 3}, {64, 64}, {2, 4}})
    EXPECT_THAT(message_of<reside::Fault>(
                    [&] { load().submit("group", widths.first, widths.second).wait(); }),
                HasSubstr("gave the width"));
}

/// The nearest number with so many digits, ties to even.
float nearest(float value, int digits, int least_exponent, float largest) {
  if (value == 0 || !std::isfinite(value)) return value;
  const int unit = std::max(std::ilogb(value), least_exponent) - digits + 1;
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(double{value}, -unit)), unit);
  return std::abs(rounded) > largest ? value * INFINITY : static_cast<float>(rounded);
}

TEST_P(Streaming, SmallFloatsAndInverseSqrtAreRightAndTheHosts) {
  // Every upper half of a float, with lower halves on and beside both formats' ties.
  std::vector<float> in;
  for (const unsigned low : {0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001}) {
    for (unsigned high = 0; high < 1 << 16; ++high)
      in.push_back(std::bit_cast<float>(high << 16 | low));
  }
  const auto run = [&](const reside::Device& on) {
    const auto halves = on.allocate<reside::Half>(in.size());
    const auto brains = on.allocate<reside::Bf16>(in.size());
    const auto widened = on.allocate<float>(in.size());
    const auto roots = on.allocate<float>(in.size());
    on.load(test_program("streaming", 1, 2))
        .submit("convert", on.upload(in), halves, brains, widened, roots)
        .wait();
    return std::tuple(halves.download(), brains.download(), widened.download(), roots.download());
  };
  const auto [halves, brains, widened, roots] = run(device());
  const std::vector<float> cpu_roots = std::get<3>(run(reside::Device::open("cpu")));
  for (std::size_t i = 0; i < in.size(); ++i) {
    ASSERT_EQ(halves[i].bits, reside::Half(in[i]).bits) << in[i];
    ASSERT_EQ(brains[i].bits, reside::Bf16(in[i]).bits) << in[i];
    ASSERT_EQ(bits_of(widened[i]),
              bits_of(float{std::bit_cast<reside::Half>(static_cast<std::uint16_t>(i))}));
    if (std::isnan(in[i])) {
      ASSERT_TRUE(halves[i].bits == 0x7fff && brains[i].bits == 0x7fff);
      continue;
    }
    ASSERT_EQ(bits_of(float{halves[i]}), bits_of(nearest(in[i], 11, -14, 65504))) << in[i];
    ASSERT_EQ(bits_of(float{brains[i]}), bits_of(nearest(in[i], 8, -126, 0x1.fep127F))) << in[i];
    if (in[i] < 0) {
      ASSERT_TRUE(std::isnan(roots[i]));
      continue;
    }
    const auto root = static_cast<float>(1 / std::sqrt(double{in[i]}));
    ASSERT_LE(std::abs(std::int64_t{bits_of(roots[i])} - bits_of(root)), 2) << in[i];
    ASSERT_EQ(bits_of(roots[i]), bits_of(cpu_roots[i])) << in[i];
  }
}

DEVICE_SUITE(Streaming);

}  // namespace
