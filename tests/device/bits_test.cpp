// A warp's votes, swap, and the functions of an integer's bits.
#include "support.hpp"

namespace {

class BitFunctions : public OnEachDevice {
 protected:
  static reside::Mesh load() { return device().load(test_program("bits", 1, 2)); }

  template <class T, class Wide>
  static void append(std::vector<std::uint64_t>& expected, std::uint64_t a, std::uint64_t b) {
    const auto bits = static_cast<std::make_unsigned_t<T>>(a);
    expected.push_back(std::popcount(bits));
    expected.push_back(std::countl_zero(bits));
    expected.push_back(std::countr_zero(bits));
    expected.push_back(Wide{static_cast<T>(a)} * static_cast<T>(b) >> 8 * sizeof(T));
  }
};

TEST_P(BitFunctions, MatchTheStandardLibraryAndWideProducts) {
  const std::vector<std::uint64_t> values{
      0,          1,          ~0ULL,      0x7fffffff,         1ULL << 31,
      1ULL << 32, 1ULL << 63, ~0ULL >> 1, 0x9e3779b97f4a7c00, 0x00012345fedcba98};
  std::vector<std::uint64_t> expected;
  for (const std::uint64_t a : values) {
    for (const std::uint64_t b : values) {
      append<int, std::int64_t>(expected, a, b);
      append<unsigned, std::uint64_t>(expected, a, b);
      append<std::int64_t, __int128>(expected, a, b);
      append<std::uint64_t, unsigned __int128>(expected, a, b);
    }
  }
  const auto out = device().allocate<std::uint64_t>(expected.size());
  load().submit("integers", device().upload(values), out).wait();
  EXPECT_EQ(out.download(), expected);
}

TEST_P(BitFunctions, EachWarpVotesByItself) {
  const std::vector<unsigned> masks{0, 1, 0x80000000, 0xdeadbeef, ~0U};
  EXPECT_NO_THROW(load().submit("votes", device().upload(masks)).wait());
}

TEST_P(BitFunctions, ALaneThatSkipsAVoteIsAFault) {
  EXPECT_THAT(message_of<reside::Fault>([] { load().submit("split_vote").wait(); }),
              HasSubstr("bits.cpp:" + std::to_string(marked_line("bits.cpp", "votes apart"))));
}

TEST_P(BitFunctions, SwapGivesWayToAProgramsOwn) {
  EXPECT_NO_THROW(
      load().submit("swaps", device().allocate<int>(1), device().allocate<int>(2)).wait());
}

DEVICE_SUITE(BitFunctions);

}  // namespace
