#include "reference.hpp"

namespace {

using namespace reference;

class Collectives : public OnEachDevice {
 protected:
  /// The rows that tests/programs/collectives.cpp writes for one warp or node.
  template <class T>
  static std::vector<std::vector<T>> expected_rows(const std::vector<T>& values, unsigned source) {
    const auto each = [&](T value) { return std::vector<T>(values.size(), value); };
    return {each(node_reduce(values, sum<T>())),   node_scan(values, sum<T>()).inclusive,
            node_scan(values, sum<T>()).exclusive, each(values[source]),
            each(node_reduce(values, max<T>())),   each(node_reduce(values, min<T>())),
            node_scan(values, max<T>()).inclusive, node_scan(values, min<T>()).exclusive};
  }

  template <class T>
  void check(reside::Mesh& mesh, const char* task, unsigned type, unsigned group, unsigned rows) {
    const unsigned threads = mesh.manifest().warps * 32;
    for (const Mix mix : kMixes) {
      const std::vector<T> values = draw_many<T>(mix, threads, random_);
      const auto bits = bits_of(values);
      const auto source = static_cast<unsigned>(random_() % group);
      const auto out = device().allocate<std::uint64_t>(std::size_t{rows} * threads);
      mesh.submit(task, type, source,
                  device().upload(std::vector<std::uint64_t>(bits.begin(), bits.end())), out)
          .wait();
      const std::vector<std::uint64_t> got = out.download();
      for (unsigned first = 0; first < threads; first += group) {
        const auto expected = expected_rows(slice(values, first, group), source);
        for (unsigned row = 0; row < rows; ++row) {
          ASSERT_THAT(slice(got, row * threads + first, group),
                      testing::ElementsAreArray(bits_of(expected[row])))
              << task << ", " << threads << " threads, type " << type << ", row " << row << ", mix "
              << static_cast<int>(mix);
        }
      }
    }
  }

  void check_warp_counts(unsigned first, unsigned last) {
    for (unsigned warps = first; warps <= last; ++warps) {
      reside::Mesh mesh = device().load(test_program("collectives", 1, warps));
      check<float>(mesh, "node_rows", 0, warps * 32, 5);
      check<double>(mesh, "node_rows", 1, warps * 32, 5);
    }
  }

  void check_everything(unsigned warps) {
    reside::Mesh mesh =
        device().load(test_program("collectives", 1, warps), {{"everything", true}});
    for (const auto& [task, group] : {std::pair{"node_rows", warps * 32}, {"warp_rows", 32}}) {
      check<float>(mesh, task, 0, group, 8);
      check<double>(mesh, task, 1, group, 8);
      check<std::int32_t>(mesh, task, 2, group, 8);
      check<std::uint32_t>(mesh, task, 3, group, 8);
      check<std::int64_t>(mesh, task, 4, group, 8);
      check<std::uint64_t>(mesh, task, 5, group, 8);
    }
  }

  std::mt19937_64 random_{1};
};

TEST_P(Collectives, MatchTheReferenceFor1To8Warps) { check_warp_counts(1, 8); }
TEST_P(Collectives, MatchTheReferenceFor9To16Warps) { check_warp_counts(9, 16); }
TEST_P(Collectives, MatchTheReferenceFor17To24Warps) { check_warp_counts(17, 24); }
TEST_P(Collectives, MatchTheReferenceFor25To32Warps) { check_warp_counts(25, 32); }
TEST_P(Collectives, MatchForEveryTypeAndOperatorWithFewWarps) { check_everything(5); }
TEST_P(Collectives, MatchForEveryTypeAndOperatorWithManyWarps) { check_everything(19); }

TEST(Reference, TellsOrdersOfAdditionApart) {
  std::mt19937_64 random(1);
  int differences = 0;
  for (int round = 0; round < 20; ++round) {
    const auto values = draw_many<float>(Mix::ordinary, 256, random);
    differences +=
        node_reduce(values, sum<float>()) != std::accumulate(values.begin(), values.end(), 0.0F)
            ? 1
            : 0;
  }
  EXPECT_GT(differences, 10);
}

DEVICE_SUITE(Collectives);

}  // namespace
