#include <mpfr.h>

#include <random>

#include "support.hpp"

namespace {

class ScatterAdd : public OnEachDevice {
 protected:
  static reside::Mesh load() {
    return device().load(
        test_program("scatter", pick(3, 50), 2, "scratch_bytes = 1000000\nshared_bytes = 704"));
  }

  template <class T>
  struct Problem {
    void add(int bin, T term) {
      out.resize(std::max<std::size_t>(out.size(), bin + 1));
      at.push_back(bin);
      terms.push_back(term);
    }

    std::vector<T> solve(reside::Mesh& mesh,
                         const std::string& task = "scatter_" + std::to_string(sizeof(T))) const {
      const auto result = device().upload(out);
      mesh.submit(task, result, device().upload(at), device().upload(terms)).wait();
      return result.download();
    }

    /// With enough bits that no addition rounds.
    std::vector<T> exact() const {
      std::vector<T> sums;
      mpfr_t sum;
      mpfr_init2(sum, 2200);
      for (const T start : out) {
        mpfr_set_d(sum, start + T{0}, MPFR_RNDN);
        for (std::size_t i = 0; i < at.size(); ++i) {
          if (std::cmp_equal(at[i], sums.size())) mpfr_add_d(sum, sum, terms[i], MPFR_RNDN);
        }
        const T rounded =
            sizeof(T) == 4 ? mpfr_get_flt(sum, MPFR_RNDN) : mpfr_get_d(sum, MPFR_RNDN);
        sums.push_back(std::isnan(rounded) ? std::bit_cast<T>(~decltype(bits_of(start)){0} >> 1)
                                           : rounded);
      }
      mpfr_clear(sum);
      return sums;
    }

    std::vector<T> out;
    std::vector<int> at;
    std::vector<T> terms;
  };

  template <class T>
  static Problem<T> awkward() {
    using Limits = std::numeric_limits<T>;
    const T most = Limits::max();
    const T tiny = Limits::denorm_min();
    const T half = Limits::epsilon() / 2;
    const T infinity = Limits::infinity();
    const std::vector<std::vector<T>> lists{{most, most, -most, tiny},
                                            {most, tiny, -most},
                                            {infinity, 1, infinity},
                                            {-infinity, most},
                                            {infinity, -infinity},
                                            {1, -Limits::quiet_NaN()},
                                            {1, half},
                                            {1, half, tiny},
                                            {1, -half / 2, -tiny},
                                            {most, most},
                                            {-most, -most, -most},
                                            {},
                                            {-T{0}, -T{0}},
                                            {3, -3},
                                            {Limits::min(), -tiny}};
    Problem<T> problem;
    int bin = 0;
    for (const auto& list : lists) {
      for (const T term : list) problem.add(bin, term);
      ++bin;
    }
    // Each further bin has terms around one size, from the least to the greatest.
    std::mt19937_64 generator(3);
    constexpr int kLeast = Limits::min_exponent - Limits::digits;
    for (int exponent = kLeast; exponent <= Limits::max_exponent;
         exponent += sizeof(T) - 3, ++bin) {
      for (int i = 0; i < 20; ++i) {
        const T term = std::uniform_real_distribution<T>(-1, 1)(generator);
        problem.add(bin, std::ldexp(term, exponent - static_cast<int>(generator() % (i + 1) * 4)));
      }
      problem.out[bin] = problem.terms.back() / 3;
    }
    return problem;
  }
};

TEST_P(ScatterAdd, IsExactAtEveryMagnitude) {
  reside::Mesh mesh = load();
  const auto wide = awkward<double>();
  EXPECT_EQ(bits_of(wide.solve(mesh)), bits_of(wide.exact()));
  const auto narrow = awkward<float>();
  EXPECT_EQ(bits_of(narrow.solve(mesh)), bits_of(narrow.exact()));
}

TEST_P(ScatterAdd, LosesNothingUnderContentionOrInParts) {
  Problem<float> problem;
  std::minstd_rand generator(4);
  for (int i = 0; i < pick(30'001, 1'000'001); ++i)
    problem.add(i % 7, std::normal_distribution<float>(1, 100)(generator));
  problem.add(7, -std::numeric_limits<float>::infinity());
  reside::Mesh mesh = load();
  const auto expected = bits_of(problem.exact());
  EXPECT_EQ(bits_of(problem.solve(mesh)), expected);
  EXPECT_EQ(bits_of(problem.solve(mesh, "in_parts")), expected);
}

TEST_P(ScatterAdd, FaultsAtTheCallForABadIndexOrUnequalSpans) {
  const std::string line = "scatter.cpp:" + std::to_string(marked_line("scatter.cpp", "scatters"));
  for (const Problem<float>& problem :
       {Problem<float>{{0}, {1}, {1}}, {{0}, {-1}, {1}}, {{0}, {0, 0}, {1}}, {{0}, {0}, {1, 1}}}) {
    reside::Mesh mesh = load();
    EXPECT_THAT(message_of<reside::Fault>([&] { problem.solve(mesh); }),
                AllOf(HasSubstr("outside a span"), HasSubstr(line)));
  }
}

DEVICE_SUITE(ScatterAdd);

TEST(AtomicSums, HaveNoRace) {
  const auto tasks = [](reside::Trial& trial) {
    const reside::Device& device = trial.device();
    for (const char* task : {"scatter_4", "in_parts"}) {
      trial.run(task, device.allocate<float>(8), device.upload(std::vector(300, 3)),
                device.upload(std::vector(300, 0.1F)));
    }
  };
  const reside::CheckReport report = reside::check(
      test_program("scatter", 2, 2, "scratch_bytes = 704\nshared_bytes = 704"), tasks);
  EXPECT_EQ(report.finding ? report.finding->message : "", "");
}

}  // namespace
