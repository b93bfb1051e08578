#include <cmath>
#include <numeric>
#include <set>

#include "graph/program/sampling_shape.hpp"
#include "phase_support.hpp"

namespace {

constexpr unsigned kVocabulary = 777;

struct Drawing {
  float temperature;
  unsigned top_k = 0;
  float top_p = 1;
  std::uint64_t seed = 5;
};

struct Sampler {
  reside::Program program() const {
    reside::Program made =
        phase_program("sampling", nodes, warps, reside::graph::kSamplingWorkBytes);
    made.manifest().constants = {{"vocabulary", kVocabulary}, {"most_rows", rows == 1 ? 1 : 16}};
    return made;
  }

  template <class Run>
  std::vector<unsigned> submit(const reside::Device& device, const std::vector<float>& logits,
                               const Drawing& draw, std::size_t draws, Run run) const {
    const auto tokens = device.upload(std::vector<unsigned>(draws * nodes));
    const auto workspace = device.upload(std::vector<std::uint64_t>(reside::graph::kSamplingWords));
    run("run", device.upload(logits), rows, draw.temperature, draw.top_k, draw.top_p, draw.seed,
        device.upload(std::vector<unsigned>(std::size_t{16} * (kVocabulary + 32))), workspace,
        tokens);
    EXPECT_EQ(std::ranges::max(workspace.download()), 0);
    std::vector<unsigned> all = tokens.download();
    EXPECT_TRUE(
        std::ranges::equal(std::span(all).subspan(draws), std::span(all).first(all.size() - draws)))
        << "the nodes disagree";
    all.resize(draws);
    return all;
  }

  std::vector<unsigned> operator()(const reside::Device& device, const std::vector<float>& logits,
                                   const Drawing& draw, std::size_t draws) const {
    reside::Mesh mesh = device.load(program(), {}, reside::Seconds(120));
    return submit(device, logits, draw, draws,
                  [&](const auto&... all) { mesh.submit(all...).wait(); });
  }

  unsigned nodes;
  unsigned warps;
  unsigned rows;
};

/// As transformers defines them, for logits without ties.
std::vector<double> exact_chances(const std::vector<float>& logits, const Drawing& draw) {
  std::vector<unsigned> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](unsigned token) { return logits[token]; });
  if (draw.top_k != 0 && draw.top_k < order.size()) order.resize(draw.top_k);
  const auto mass = [&](unsigned token) {
    return std::exp(double{logits[token]} / draw.temperature);
  };
  double total = 0;
  for (const unsigned token : order) total += mass(token);
  std::vector<double> chances(logits.size());
  double kept = 0;
  for (const unsigned token : order)
    if (kept == 0 || kept < draw.top_p * total) kept += chances[token] = mass(token);
  for (double& chance : chances) chance /= kept;
  return chances;
}

class SamplingPhase : public OnEachDevice {
 protected:
  static Sampler usual() { return {pick(2U, 100U), pick(1U, 16U), 8}; }
};

TEST_P(SamplingPhase, GreedyTakesTheFirstOfTheGreatest) {
  std::vector<float> logits;
  std::vector<unsigned> expected;
  const auto add = [&](float rest, std::map<unsigned, float> some, unsigned token) {
    for (unsigned i = 0; i < kVocabulary; ++i) logits.push_back(some.contains(i) ? some[i] : rest);
    expected.push_back(token);
  };
  add(NAN, {}, 0);
  add(-INFINITY, {}, 0);
  add(NAN, {{500, -1e30F}}, 500);
  add(1, {{3, NAN}, {600, INFINITY}, {700, INFINITY}}, 600);
  add(-300, {{776, -2}}, 776);
  add(1, {{0, 900}}, 0);
  EXPECT_EQ(usual()(device(), logits, {1, 5, 0.9F}, expected.size()), expected);
  add(-1, {{40, -0.0F}, {41, 0.0F}}, 40);
  add(1, {{70, 2}, {102, 2}, {258, 2}, {776, 2}}, 70);
  add(3, {}, 0);
  EXPECT_EQ(usual()(device(), logits, {0}, expected.size()), expected);
}

TEST_P(SamplingPhase, DrawsFollowTheExactDistribution) {
  const auto logits = board_floats(kVocabulary, 1, 2);
  constexpr unsigned kDraws = 3000;
  for (const Drawing draw :
       {Drawing{1}, {0.5F, 5000}, {4, 40}, {1, 0, 0.6F}, {1.5F, 50, 0.7F}, {2, 1}, {2, 0, 0}}) {
    SCOPED_TRACE(fmt::format("{} {} {}", draw.temperature, draw.top_k, draw.top_p));
    std::vector<double> counts(kVocabulary);
    for (const unsigned token : usual()(device(), logits, draw, kDraws)) ++counts.at(token);
    const auto chances = exact_chances(logits, draw);
    // Pearson's statistic, with rare tokens in one class.
    double statistic = 0;
    double classes = 0;
    double rare_count = 0;
    double rare_expected = 0;
    for (unsigned token = 0; token < kVocabulary; ++token) {
      const double expected = chances[token] * kDraws;
      EXPECT_TRUE(counts[token] == 0 ? expected < 12 : expected > 0) << token;
      if (expected < 5) {
        rare_count += counts[token];
        rare_expected += expected;
      } else {
        statistic += std::pow(counts[token] - expected, 2) / expected;
        ++classes;
      }
    }
    if (rare_expected > 0) statistic += std::pow(rare_count - rare_expected, 2) / rare_expected;
    EXPECT_LT(statistic, classes + 4 * std::sqrt(2 * classes));
  }
}

TEST_P(SamplingPhase, CutsBetweenCloseLogitsAndKeepsTies) {
  // All share their first digit, and their mass needs more than 32 bits.
  std::vector<float> logits(kVocabulary, -0x1p-10F);
  for (unsigned i = 0; i < 6; ++i) logits[100 * i + 1] = -0x1p-18F * static_cast<float>(i);
  logits[776] = logits[301];
  for (const Drawing draw : {Drawing{1, 4}, {1, 0, 3.5F / kVocabulary}}) {
    const auto tokens = usual()(device(), logits, draw, 100);
    EXPECT_EQ(std::set(tokens.begin(), tokens.end()), (std::set<unsigned>{1, 101, 201, 301, 776}));
  }
}

TEST_P(SamplingPhase, TokensDependOnTheSeedAndNotOnNodesWarpsOrRows) {
  const auto logits = board_floats(std::size_t{5} * kVocabulary, 2, 2);
  for (Drawing draw : {Drawing{0}, {1}, {1.2F, 300, 0.95F}}) {
    const auto first = Sampler{2, 1, 8}(reside::Device::open("cpu"), logits, draw, 35);
    for (const Sampler other :
         {Sampler{1, usual().warps, 3}, {pick(11U, 100U), usual().warps, 16}, {3, 16, 1}})
      EXPECT_EQ(other(device(), logits, draw, 35), first);
    draw.seed += std::uint64_t{1} << 40;
    EXPECT_EQ(usual()(device(), logits, draw, 35) == first, draw.temperature == 0);
  }
}

DEVICE_SUITE(SamplingPhase);

TEST(SamplingPhaseCheck, FindsNoRaceAndTheSameTokens) {
  const auto logits = board_floats(std::size_t{3} * kVocabulary, 3, 2);
  const Sampler sampler{3, 2, 5};
  const auto tasks = [&](reside::Trial& trial) {
    for (const Drawing draw : {Drawing{0}, {1, 50, 0.9F}}) {
      EXPECT_EQ(sampler.submit(trial.device(), logits, draw, 9,
                               [&](const auto&... all) { trial.run(all...); }),
                (Sampler{2, 1, 8}(reside::Device::open("cpu"), logits, draw, 9)));
    }
  };
  EXPECT_EQ(phase_finding(sampler.program(), tasks), "");
}

}  // namespace
