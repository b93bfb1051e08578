#include "reference.hpp"

namespace {

using namespace reference;

class GridCollectives : public OnEachDevice {
 protected:
  static constexpr unsigned kNodeThreads = 96;

  template <class T, class... Arguments>
  static std::vector<T> run(reside::Mesh& mesh, const char* task, const std::vector<T>& in,
                            unsigned rows, Arguments... arguments) {
    const auto out = device().allocate<T>(rows * in.size());
    mesh.submit(task, arguments..., device().upload(in), out).wait();
    return out.download();
  }

  void check_own_operators(reside::Mesh& mesh) {
    const std::size_t threads = std::size_t{mesh.nodes()} * kNodeThreads;
    const auto in = draw_many<std::uint32_t>(Mix::any_bits, threads, random_);
    const std::array<std::size_t, 3> groups{32, kNodeThreads, threads};
    for (unsigned scope = 0; scope < groups.size(); ++scope) {
      std::vector<std::uint32_t> expected(3 * threads);
      for (std::size_t first = 0; first < threads; first += groups[scope]) {
        std::uint32_t x = 0;
        std::uint32_t parity = 0;
        for (std::size_t t = first; t < first + groups[scope]; ++t) {
          expected[threads + t] = x;
          expected[t] = x = (in[t] | 1) * x + (in[t] >> 7);
          parity ^= in[t];
        }
        std::fill_n(&expected[2 * threads + first], groups[scope], parity);
      }
      EXPECT_EQ(run(mesh, "own", in, 3, scope), expected) << "scope " << scope;
      if (scope == 1) {
        EXPECT_EQ(run(mesh, "own_late", in, 3), expected);
      }
    }
  }

  void check_integers(reside::Mesh& mesh) {
    const std::size_t threads = std::size_t{mesh.nodes()} * kNodeThreads;
    const auto in = draw_many<std::int64_t>(Mix::any_bits, threads, random_);
    std::vector<std::int64_t> scan(threads + 1);
    std::partial_sum(in.begin(), in.end(), scan.begin() + 1, sum<std::int64_t>().apply);
    std::vector<std::int64_t> expected;
    for (const std::int64_t each :
         {std::int64_t{static_cast<std::int32_t>(scan.back())}, -static_cast<std::int64_t>(threads),
          scan.back(), scan.back(), std::ranges::min(in), std::ranges::max(in), in[threads - 5]}) {
      expected.insert(expected.end(), threads, each);
    }
    expected.insert(expected.end(), scan.begin() + 1, scan.end());
    expected.insert(expected.end(), scan.begin(), scan.end() - 1);
    EXPECT_EQ(run(mesh, "integers", in, 9, threads - 5), expected);
  }

  void check_floats(reside::Mesh& mesh, Mix mix) {
    const std::size_t threads = std::size_t{mesh.nodes()} * kNodeThreads;
    const auto in = draw_many<float>(mix, threads, random_);
    const Operator<float> add = sum<float>();
    std::vector<float> expected(threads,
                                std::accumulate(in.begin(), in.end(), in[0], min<float>().apply));
    expected.insert(expected.end(), threads,
                    std::accumulate(in.begin(), in.end(), in[0], max<float>().apply));
    std::vector<float> totals;
    for (std::size_t first = 0; first < threads; first += kNodeThreads) {
      float before = add.identity;
      for (std::size_t chunk = 0; chunk < totals.size(); chunk += 32)
        before = add.apply(before, warp_scan(slice(totals, chunk, 32), add).back());
      const std::vector<float> own = node_scan(slice(in, first, kNodeThreads), add).inclusive;
      for (const float value : own) expected.push_back(add.apply(before, value));
      totals.push_back(own.back());
    }
    std::inclusive_scan(in.begin(), in.end(), std::back_inserter(expected), min<float>().apply,
                        INFINITY);
    std::exclusive_scan(in.begin(), in.end(), std::back_inserter(expected), -INFINITY,
                        max<float>().apply);
    EXPECT_EQ(bits_of(run(mesh, "floats", in, 5)), bits_of(expected))
        << "mix " << static_cast<int>(mix);
  }

  static void check_special_values(reside::Mesh& mesh) {
    const std::size_t threads = std::size_t{mesh.nodes()} * kNodeThreads;
    std::vector<float> zeros(threads, -0.0F);
    for (const std::size_t giver : {std::size_t{0}, threads / 2 + 5, threads - 1})
      EXPECT_THAT(bits_of(run(mesh, "own_nan", zeros, 3, giver)), testing::Each(0x7fffffff))
          << giver;
    const std::vector<float> before = run(mesh, "sums_before", zeros, 1);
    zeros[0] = 0;
    EXPECT_EQ(bits_of(before), bits_of(zeros));
  }

  void check(unsigned nodes) {
    reside::Mesh mesh = device().load(test_program("operators", nodes, kNodeThreads / 32));
    check_own_operators(mesh);
    check_integers(mesh);
    check_special_values(mesh);
    for (const Mix mix : kMixes) check_floats(mesh, mix);
  }

  std::mt19937_64 random_{2};
};

TEST_P(GridCollectives, MatchPlainLoopsOnOneNode) { check(1); }
TEST_P(GridCollectives, MatchPlainLoopsOnAFewNodes) { check(5); }
TEST_P(GridCollectives, MatchPlainLoopsOnManyNodes) { check(pick(37, 131)); }

DEVICE_SUITE(GridCollectives);

}  // namespace
