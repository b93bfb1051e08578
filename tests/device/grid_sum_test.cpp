#include <rapidcheck.h>

#include "reference.hpp"

namespace {

using namespace reference;

/// A value near 2^exponent, often with few bits set, so that sums meet ties and exact cancellation.
template <class T>
rc::Gen<T> near(int exponent, int spread) {
  return rc::gen::exec([=] {
    using Limits = std::numeric_limits<T>;
    const auto any = [](std::int64_t low, std::int64_t high) {
      return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
    };
    if (any(0, 400) == 0)
      return *rc::gen::element(Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(),
                               Limits::max(), Limits::denorm_min());
    const auto width = any(0, 2) == 0 ? Limits::digits : any(0, 2);
    const T mantissa = std::ldexp(static_cast<T>(any(0, (std::int64_t{1} << width) - 1)), -width);
    return std::ldexp(any(0, 1) == 0 ? mantissa : -mantissa,
                      std::min<int>(exponent - any(0, spread), Limits::max_exponent));
  });
}

/// One value for each node. Half of the time the large ones cancel and leave the small.
template <class T>
std::vector<T> node_values(unsigned nodes) {
  using Limits = std::numeric_limits<T>;
  const int exponent = *rc::gen::oneOf(
      rc::gen::element(0, 30, Limits::max_exponent, Limits::min_exponent),
      rc::gen::resize(
          100, rc::gen::inRange(Limits::min_exponent - Limits::digits, Limits::max_exponent)));
  auto values = *rc::gen::container<std::vector<T>>(
      nodes, near<T>(exponent,
                     *rc::gen::element(0, 3, Limits::digits + 2, 100, 2 * Limits::max_exponent)));
  if (*rc::gen::arbitrary<bool>()) {
    for (unsigned i = 0; 2 * i + 3 < nodes; ++i) values[nodes - 1 - i] = -values[i];
  }
  return values;
}

class GridSum : public OnEachDevice {
 protected:
  /// `in` has four rows of a value for each thread.
  template <class T>
  static bool sums_are_exact(reside::Mesh& mesh, const std::vector<T>& in) {
    const std::size_t node_threads = std::size_t{mesh.manifest().warps} * 32;
    std::vector<T> node_sums;
    for (std::size_t first = 0; first < in.size(); first += node_threads)
      node_sums.push_back(node_reduce(slice(in, first, node_threads), sum<T>()));
    std::vector<T> expected;
    for (std::size_t k = 0; k < 8 * mesh.nodes(); ++k)
      expected.push_back(k < 4 ? exact_sum(slice(node_sums, k * mesh.nodes(), mesh.nodes()))
                               : expected[k % 4]);
    const auto out = device().allocate<T>(expected.size());
    mesh.submit("threads_" + std::to_string(sizeof(T)), device().upload(in), out).wait();
    return bits_of(out.download()) == bits_of(expected);
  }

  /// `values` has four rows of a value for each node, of one warp.
  template <class T>
  static bool node_sums_are_exact(reside::Mesh& mesh, const std::vector<T>& values) {
    std::vector<T> in(32 * values.size(), T(-0.0));
    for (std::size_t i = 0; i < values.size(); ++i) in[32 * i + i % 32] = values[i];
    return sums_are_exact(mesh, in);
  }

  template <class T>
  static void check_property(reside::Mesh& mesh) {
    EXPECT_TRUE(rc::check([&] {
      std::vector<T> values;
      for (int k = 0; k < 4; ++k)
        std::ranges::copy(node_values<T>(mesh.nodes()), std::back_inserter(values));
      // The second time, the windows have moved to suit the values.
      for (int time = 0; time < 2; ++time) RC_ASSERT(node_sums_are_exact(mesh, values));
    }));
  }

  template <class T>
  static void check_edges(reside::Mesh& mesh) {
    using Limits = std::numeric_limits<T>;
    const T half = Limits::epsilon() / 2;
    const T inf = Limits::infinity();
    const T most = Limits::max();
    const std::vector<std::vector<T>> cases{{1, half, 0},
                                            {1 + 2 * half, half, 0},
                                            {1, half, Limits::denorm_min()},
                                            {1, half, std::ldexp(T(1), -90)},
                                            {1 + 2 * half, half, -std::ldexp(T(1), -90)},
                                            {1, -half / 2, -std::ldexp(T(1), -85)},
                                            {most, most, -most},
                                            {most, most, 0},
                                            {most, most * half, 0},
                                            {most, -most, Limits::denorm_min()},
                                            {inf, 1, -most},
                                            {inf, -inf, 1},
                                            {-inf, -inf, most},
                                            {-Limits::quiet_NaN(), 1, 2},
                                            {-0.0, -0.0, -0.0},
                                            {-0.0, 0.0, -0.0},
                                            {1, -1, -0.0},
                                            {Limits::min(), -Limits::denorm_min(), 0}};
    for (const std::vector<T>& values : cases) {
      std::vector<T> rows;
      for (const T scale : {T(1), T(-1), T(4096), T(0.125)})
        std::ranges::transform(values, std::back_inserter(rows),
                               [&](T value) { return value * scale; });
      for (int time = 0; time < 2; ++time)
        EXPECT_TRUE(node_sums_are_exact(mesh, rows)) << testing::PrintToString(values);
    }
  }

  template <class T>
  static void check_terms(reside::Mesh& mesh, const std::vector<T>& in) {
    const auto by_chunks = [](const std::vector<T>& terms) {
      std::vector<T> chunks;
      for (std::size_t first = 0; first < terms.size(); first += 32)
        chunks.push_back(warp_reduce(slice(terms, first, 32), sum<T>()));
      return exact_sum(chunks);
    };
    std::vector<T> squares;
    std::ranges::transform(in, std::back_inserter(squares), [](T x) { return x * x; });
    const std::array each{by_chunks(in), by_chunks(squares), by_chunks(in)};
    std::vector<T> expected;
    for (unsigned node = 0; node < mesh.nodes(); ++node)
      expected.insert(expected.end(), each.begin(), each.end());
    const auto out = device().allocate<T>(expected.size());
    mesh.submit("terms_" + std::to_string(sizeof(T)), device().upload(in), out).wait();
    EXPECT_EQ(bits_of(out.download()), bits_of(expected))
        << in.size() << " terms on " << mesh.nodes() << " nodes";
  }

  static void check_shape(unsigned nodes, unsigned warps) {
    reside::Mesh mesh = device().load(test_program("sums", nodes, warps));
    std::mt19937_64 random(3);
    for (const Mix mix : kMixes) {
      const std::size_t threads = std::size_t{nodes} * warps * 32;
      EXPECT_TRUE(sums_are_exact(mesh, draw_many<float>(mix, 4 * threads, random)))
          << static_cast<int>(mix);
      EXPECT_TRUE(sums_are_exact(mesh, draw_many<double>(mix, 4 * threads, random)))
          << static_cast<int>(mix);
      for (const std::size_t count : {0, 1, 33, pick(5'003, 100'003)}) {
        check_terms(mesh, draw_many<float>(mix, count, random));
        check_terms(mesh, draw_many<double>(mix, count, random));
      }
    }
  }
};

TEST_P(GridSum, IsTheExactSumRoundedOnce) {
  for (const unsigned nodes : {3, pick(9, 100)}) {
    reside::Mesh mesh = device().load(test_program("sums", nodes, 1));
    check_property<float>(mesh);
    check_property<double>(mesh);
  }
}

TEST_P(GridSum, HandlesTiesOverflowZerosAndNan) {
  reside::Mesh mesh = device().load(test_program("sums", 3, 1));
  check_edges<float>(mesh);
  check_edges<double>(mesh);
}

TEST_P(GridSum, OfNothingIsPlusZero) {
  reside::Mesh mesh = device().load(test_program("sums", 3, 1));
  for (const int n : {0, -5})
    EXPECT_EQ(mesh.submit("of_nothing", n).wait().as<std::uint64_t>(), 0) << n;
}

TEST_P(GridSum, TakesEachTermOnceAtTheEdgesOfItsBatches) {
  reside::Mesh mesh = device().load(test_program("sums", 3, 1));
  for (const std::uint64_t n : {3071, 3072, 3073, 6144, 6177}) {
    std::uint64_t expected = 0;
    for (std::uint64_t i = 0; i < n; ++i) expected += i * i % (1001 + i % 7);
    for (const bool floats : {false, true})
      EXPECT_EQ(mesh.submit("long_sum", n, floats, 1001).wait().as<double>(), expected) << n;
  }
}

TEST_P(GridSum, StopsAtItsDeadlineAndRefusesTooManyTerms) {
  constexpr std::uint64_t kMostTerms = std::uint64_t{1} << 36;
  reside::Mesh mesh = device().load(test_program("sums", 3, 1));
  for (const bool floats : {false, true}) {
    const std::string place =
        "sums.cpp:" + std::to_string(marked_line("sums.cpp", floats ? "floats" : "integers"));
    const auto fault_of = [&](std::uint64_t n, reside::Seconds deadline) {
      mesh.set_deadline(deadline);
      const std::string text =
          message_of<reside::Fault>([&] { mesh.submit("long_sum", n, floats, 1001).wait(); });
      mesh.set_deadline(reside::kDefaultDeadline);
      mesh.reset();
      return text;
    };
    EXPECT_THAT(fault_of(kMostTerms, reside::Seconds(0.2)),
                AllOf(HasSubstr("passed its 0.2 s deadline in sum_over"),
                      HasSubstr("still adding terms"), HasSubstr(place)));
    EXPECT_THAT(
        fault_of(kMostTerms + 1, reside::kDefaultDeadline),
        AllOf(HasSubstr("argument out of range"), HasSubstr("gave 68719476737"), HasSubstr(place)));
    EXPECT_EQ(mesh.submit("long_sum", 4, floats, 1001).wait().as<double>(), 14);
  }
}

TEST_P(GridSum, HasTheSameBitsOnOneWarp) { check_shape(1, 1); }
TEST_P(GridSum, HasTheSameBitsOnAnUnevenGrid) { check_shape(pick(7, 131), 3); }
TEST_P(GridSum, HasTheSameBitsOnWideNodes) { check_shape(2, 32); }
TEST_P(GridSum, HasTheSameBitsOnManyNodes) {
  check_shape(pick(33U, 15 * device().info().multiprocessors), 1);
}

DEVICE_SUITE(GridSum);

}  // namespace
