// Scans and compactions of a span.
#include <random>

#include "support.hpp"

namespace {

class SpanAlgorithms : public OnEachDevice {
 protected:
  /// Around the edges of a run, a row, a tile and a round.
  static std::vector<std::size_t> sizes() {
    return {0, 1, 8, 255, 257, 1024, 1025, 9001, 263'001, pick(1'049'601U, 5'300'003U)};
  }

  static reside::Mesh load() { return device().load(test_program("spans", pick(3, 77), 2)); }

  template <class T, class Distribution>
  static std::vector<T> drawn(std::size_t size, Distribution distribution) {
    std::vector<T> values(size);
    std::minstd_rand generator(9);
    for (T& value : values) value = static_cast<T>(distribution(generator));
    return values;
  }
};

TEST_P(SpanAlgorithms, IntegerScansMatchAPlainLoop) {
  reside::Mesh mesh = load();
  for (const std::size_t size : sizes()) {
    const auto counts = drawn<std::uint8_t>(size, std::uniform_int_distribution(0, 255));
    std::vector<std::uint64_t> expected(size + 1);
    for (std::size_t i = 0; i < size; ++i) expected[i + 1] = expected[i] + counts[i];
    const auto out = device().allocate<std::uint64_t>(size + 1);
    EXPECT_EQ(mesh.submit("offsets", device().upload(counts), out).wait().as<std::uint64_t>(),
              std::exchange(expected.back(), 0));
    EXPECT_TRUE(out.download() == expected) << size;
  }
}

TEST_P(SpanAlgorithms, AnOperatorNeedNotCommute) {
  auto maps = drawn<std::uint64_t>(sizes().back(), std::uniform_int_distribution<std::uint64_t>());
  for (std::uint64_t& map : maps) map |= std::uint64_t{1} << 32;  // An odd factor loses nothing.
  const auto scanned = device().upload(maps);
  const auto last = load().submit("compose", scanned).wait().as<std::uint64_t>();
  std::uint32_t factor = 1;
  std::uint32_t offset = 0;
  for (std::uint64_t& map : maps) {
    factor *= map >> 32;
    offset = offset * (map >> 32) + map;
    map = std::uint64_t{factor} << 32 | offset;
  }
  EXPECT_TRUE(scanned.download() == maps);
  EXPECT_EQ(last, maps.back());
}

TEST_P(SpanAlgorithms, AFloatScansBitsDependOnlyOnTheElementsSoFar) {
  const auto all = drawn<float>(sizes().back(), std::uniform_real_distribution<float>(-1, 3));
  const reside::Device cpu = reside::Device::open("cpu");
  const auto on_one_warp = cpu.upload(all);
  cpu.load(test_program("spans", 1, 1)).submit("inclusive", on_one_warp, on_one_warp).wait();
  const std::vector<float> whole = on_one_warp.download();
  double sum = 0;
  double worst = 0;
  for (std::size_t i = 0; i < all.size(); ++i)
    worst = std::max(worst, std::abs(whole[i] - (sum += all[i])) / static_cast<double>(i + 1));
  EXPECT_LT(worst, 1e-6);

  reside::Mesh mesh = load();
  for (const std::size_t size : sizes()) {
    const auto in = device().upload(std::span(all).first(size));
    std::vector<float> expected{0, 0};
    expected.insert(expected.end(), whole.begin(), whole.begin() + std::ssize(in));
    const auto inclusive = device().allocate<float>(size);
    const auto exclusive = device().allocate<float>(size + 1);
    EXPECT_EQ(mesh.submit("inclusive", in, inclusive).wait().as<float>(), expected.back());
    EXPECT_EQ(mesh.submit("exclusive", in, exclusive).wait().as<float>(), expected.back());
    EXPECT_TRUE(std::ranges::equal(inclusive.download(), std::span(expected).last(size))) << size;
    EXPECT_TRUE(std::ranges::equal(exclusive.download(), std::span(expected).first(size + 1)));
  }
}

TEST_P(SpanAlgorithms, AScanGivesTheOneNan) {
  const auto x = device().upload(std::vector{-0.F, -std::nanf("5"), 1.F});
  load().submit("inclusive", x, x).wait();
  EXPECT_EQ(bits_of(x.download()), (std::vector{0x80000000U, 0x7fffffffU, 0x7fffffffU}));
}

TEST_P(SpanAlgorithms, CompactionKeepsTheOrderAlsoInPlace) {
  reside::Mesh mesh = load();
  for (const std::size_t size : pick<std::vector<std::size_t>>({0, 1, 1536, 20'001}, sizes())) {
    const auto values = drawn<unsigned>(size, std::uniform_int_distribution(0, 999));
    for (const unsigned limit : {0, 30, 900, 1000}) {
      std::vector<unsigned> expected = values;
      std::vector<int> places;
      for (std::size_t i = 0; i < size; ++i) {
        if (values[i] >= limit) continue;
        expected[places.size()] = values[i];
        places.push_back(static_cast<int>(i));
      }
      const auto x = device().upload(values);
      const auto found = device().allocate<int>(places.size());
      EXPECT_EQ(mesh.submit("find_below", x, found, limit).wait().as<std::size_t>(), places.size());
      EXPECT_EQ(mesh.submit("keep_below", x, x, limit).wait().as<std::size_t>(), places.size());
      EXPECT_TRUE(found.download() == places) << size << ' ' << limit;
      EXPECT_TRUE(x.download() == expected) << size << ' ' << limit;
    }
  }
}

TEST_P(SpanAlgorithms, BadSpansAreFaults) {
  const auto fault = [](const char* task, const auto&... arguments) {
    return message_of<reside::Fault>([&] { load().submit(task, arguments...).wait(); });
  };
  EXPECT_THAT(fault("inclusive", device().allocate<float>(9), device().allocate<float>(8)),
              AllOf(HasSubstr("outside a span"),
                    HasSubstr("spans.cpp:" + std::to_string(marked_line("spans.cpp", "scans")))));
  EXPECT_THAT(fault("overlapping", device().allocate<float>(10)), HasSubstr("spans that overlap"));
  EXPECT_THAT(
      fault("keep_below", device().allocate<unsigned>(9), device().allocate<unsigned>(8), 1),
      HasSubstr("used index 8, and the size is 8"));
  EXPECT_THAT(fault("find_too_many", device().allocate<int>(1)), HasSubstr("out of range"));
}

DEVICE_SUITE(SpanAlgorithms);

TEST(SpanAlgorithm, NoneHasARace) {
  const auto tasks = [](reside::Trial& trial) {
    const reside::Device& device = trial.device();
    const auto x = device.upload(std::vector<float>(2051, 0.1F));
    trial.run("inclusive", x, x);
    trial.run("exclusive", x, device.allocate<float>(2052));
    std::vector<unsigned> values(2051);
    for (unsigned i = 0; i < values.size(); ++i) values[i] = i % 7;
    const auto y = device.upload(values);
    trial.run("keep_below", y, y, 5);
  };
  const reside::CheckReport report = reside::check(test_program("spans", 2, 2), tasks);
  EXPECT_EQ(report.finding ? report.finding->message : "", "");
}

}  // namespace
