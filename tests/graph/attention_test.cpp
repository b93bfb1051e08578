#include <cmath>
#include <complex>
#include <numeric>
#include <reside/device/small_floats.hpp>

#include "graph/program/attention_shape.hpp"
#include "phase_support.hpp"

namespace {

using reside::graph::AttentionShape;

/// Seeded sequences, and the attention over them.
class Sequences {
 public:
  using Plan = std::vector<unsigned>;

  /// Every seventh query is `spike` times as large as the rest.
  Sequences(AttentionShape shape, unsigned count, unsigned length, float spike = 64)
      : shape_(shape),
        count_(count),
        length_(length),
        queries_(board_floats(std::size_t{count} * length * query_width(), 1)),
        keys_(board_floats(std::size_t{count} * length * key_width(), 2)),
        values_(board_floats(keys_.size(), 3)),
        constants_(board_floats(640, 4)) {
    for (std::size_t i = 0; i < queries_.size(); ++i)
      if (i / shape.head_width % 7 == 0) queries_[i] *= spike;
    for (unsigned i = 0; i < shape.head_width / 2; ++i)
      constants_[512 + i] =
          std::pow(1e4F, -2.0F * static_cast<float>(i) / static_cast<float>(shape.head_width));
  }

  float& value(unsigned token) { return values_[token * key_width()]; }
  std::size_t query_width() const { return std::size_t{shape_.heads} * shape_.head_width; }

  /// Each sequence by itself, `rows` tokens at a time. It is a task for each.
  std::vector<Plan> as_prompts(unsigned rows) const {
    std::vector<Plan> plans(count_);
    for (unsigned token = 0; token < count_ * length_; ++token) {
      Plan& plan = plans[token / length_];
      if (token % length_ % rows == 0) plan.push_back(std::min(rows, length_ - token % length_));
      plan.push_back(token);
    }
    return plans;
  }

  /// All sequences in each pass, of which sequence s gives 1 + s * `step` tokens. The fastest is
  /// last.
  std::vector<Plan> as_batch(unsigned step) const {
    Plan plan;
    for (unsigned pass = 0; pass < length_; ++pass) {
      const std::size_t head = plan.size();
      plan.push_back(0);
      for (unsigned sequence = 0; sequence < count_; ++sequence) {
        const unsigned each = 1 + sequence * step;
        for (unsigned at = pass * each; at < std::min((pass + 1) * each, length_);
             ++at, ++plan[head])
          plan.push_back(sequence * length_ + at);
      }
    }
    return {plan};
  }

  reside::Program program(unsigned nodes, unsigned warps, unsigned most_rows) const {
    reside::Program made = phase_program("attention", nodes, warps, work_bytes(shape_, most_rows));
    made.manifest().constants = {{"heads", shape_.heads},   {"shared_heads", shape_.shared_heads},
                                 {"rotary", shape_.rotary}, {"head_width", shape_.head_width},
                                 {"normed", shape_.normed}, {"most_rows", most_rows}};
    return made;
  }

  /// The cache starts as NaNs.
  template <class Run>
  std::vector<float> submit(const reside::Device& device, const std::vector<Plan>& plans,
                            Run run) const {
    const std::size_t blocks = std::size_t{count_} * reside::graph::divide_up(length_, 16);
    const auto cache =
        device.upload(std::vector<unsigned>(blocks * (8 + cache_words(shape_)), ~0U));
    const auto out = device.upload(std::vector<float>(queries_.size()));
    const std::size_t row_words =
        4 * (query_width() + 32) + (length_ / 256 + 1) * std::size_t{8 + span_words(shape_)};
    for (const Plan& plan : plans) {
      run("run", device.upload(plan), length_, device.upload(queries_), device.upload(keys_),
          device.upload(values_), device.upload(constants_), cache,
          device.upload(std::vector<unsigned>(16 * row_words)), out);
    }
    return out.download();
  }

  std::vector<float> run(const reside::Device& device, unsigned nodes, unsigned warps,
                         unsigned most_rows, const std::vector<Plan>& plans) const {
    reside::Mesh mesh = device.load(program(nodes, warps, most_rows), {}, reside::Seconds(120));
    return submit(device, plans, [&](const auto&... all) { mesh.submit(all...).wait(); });
  }

  /// The greatest difference from the arithmetic in double, over every `stride`th token.
  double error_of(const std::vector<float>& out, unsigned stride) const {
    double worst = 0;
    for (unsigned head = 0; head < shape_.heads; ++head) {
      const unsigned shared = head / (shape_.heads / shape_.shared_heads);
      std::vector<std::vector<double>> keys;
      for (unsigned token = 0; token < count_ * length_; ++token) {
        if (token % length_ == 0) keys.clear();
        keys.push_back(turned(&keys_[token * key_width()], shared, 256, token % length_));
        for (double& element : keys.back()) element = reside::Bf16(static_cast<float>(element));
        if (token % stride != 0) continue;
        const auto expected = attended(token, head, shared, keys);
        for (unsigned i = 0; i < shape_.head_width; ++i) {
          const double error =
              std::abs(out[token * query_width() + head * expected.size() + i] - expected[i]);
          worst = std::isnan(error) ? INFINITY : std::max(worst, error);
        }
      }
    }
    return worst;
  }

 private:
  std::size_t key_width() const { return std::size_t{shape_.shared_heads} * shape_.head_width; }

  std::vector<double> turned(const float* heads, std::size_t head, unsigned gain,
                             unsigned position) const {
    const unsigned width = shape_.head_width;
    std::vector<double> x(heads + head * width, heads + (head + 1) * width);
    const double squares = std::inner_product(x.begin(), x.end(), x.begin(), 0.0);
    for (unsigned i = 0; shape_.normed && i < width; ++i)
      x[i] *= constants_[gain + i] / std::sqrt(squares / width + 1e-5);
    for (unsigned i = 0; shape_.rotary && i < width / 2; ++i) {
      const double angle = static_cast<float>(position) * constants_[512 + i];
      const auto both = std::complex(x[i], x[i + width / 2]) * std::polar(1.0, angle);
      x[i] = both.real();
      x[i + width / 2] = both.imag();
    }
    return x;
  }

  std::vector<double> attended(unsigned token, unsigned head, std::size_t shared,
                               const std::vector<std::vector<double>>& keys) const {
    const auto query = turned(&queries_[token * query_width()], head, 0, token % length_);
    std::vector<double> weights;
    weights.reserve(keys.size());
    for (const auto& key : keys)
      weights.push_back(std::inner_product(key.begin(), key.end(), query.begin(), 0.0) / 8);
    const double most = std::ranges::max(weights);
    double total = 0;
    for (double& weight : weights) total += weight = std::exp(weight - most);
    std::vector<double> sums(query.size());
    const float* value = &values_[(token - token % length_) * key_width() + shared * sums.size()];
    for (std::size_t at = 0; at < weights.size(); ++at) {
      for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] += weights[at] / total * reside::Bf16(value[at * key_width() + i]);
    }
    return sums;
  }

  AttentionShape shape_;
  unsigned count_;
  unsigned length_;
  std::vector<float> queries_, keys_, values_, constants_;
};

// A turned key that is nearly between two bf16 numbers may round the other way than in double.
constexpr double kTurnedError = 2e-3;
constexpr double kPlainError = 1e-4;

constexpr AttentionShape kGrouped{6, 2, 64, true, false, 0, 0};
constexpr AttentionShape kTiny{3, 1, 12, false, false, 0, 0};

class AttentionPhase : public OnEachDevice {
 protected:
  static reside::Device cpu() { return reside::Device::open("cpu"); }
  static unsigned many_nodes() { return pick(3, 100); }
  static unsigned warps() { return pick(1, 16); }
};

TEST_P(AttentionPhase, BitsDependOnNeitherNodesWarpsNorRows) {
  const Sequences sequences(kGrouped, 3, 275);
  const auto first = sequences.run(cpu(), 2, 1, 16, sequences.as_prompts(16));
  EXPECT_LT(sequences.error_of(first, 5), kTurnedError);
  const auto same = [&](unsigned nodes, unsigned warps, unsigned most_rows, const auto& plans) {
    return bits_of(sequences.run(device(), nodes, warps, most_rows, plans)) == bits_of(first);
  };
  EXPECT_TRUE(same(1, warps(), 16, sequences.as_prompts(11)));
  EXPECT_TRUE(same(pick(40, 100), warps(), 16, sequences.as_prompts(13)));
  EXPECT_TRUE(same(many_nodes(), warps(), 16, sequences.as_batch(4)));
  EXPECT_TRUE(same(pick(7, 100), warps(), 1, sequences.as_prompts(1)));
  EXPECT_TRUE(same(2, pick(16, 1), 4, sequences.as_batch(0)));
}

TEST_P(AttentionPhase, JoinsManySpansOfNarrowHeads) {
  const Sequences sequences(kTiny, 1, 2400, 256);
  const auto out = sequences.run(device(), many_nodes(), warps(), 8, sequences.as_prompts(7));
  EXPECT_LT(sequences.error_of(out, 37), kPlainError);
}

TEST_P(AttentionPhase, LaterRowsDoNotReachEarlierOnes) {
  Sequences sequences(kTiny, 1, 8);
  const auto run = [&] {
    return bits_of(sequences.run(device(), 1, warps(), 8, sequences.as_prompts(8)));
  };
  const auto before = run();
  sequences.value(5) = INFINITY;
  EXPECT_EQ(std::ranges::mismatch(before, run()).in1 - before.begin(), 5 * sequences.query_width());
}

TEST_P(AttentionPhase, NormsWideHeads) {
  for (const unsigned width : pick<std::vector<unsigned>>({128, 200}, {80, 128, 200, 256})) {
    const Sequences sequences({2, 1, width, true, true, 0, 0}, 1, 270);
    const auto plans = sequences.as_prompts(2);
    const auto out = sequences.run(device(), many_nodes(), warps(), 2, plans);
    EXPECT_LT(sequences.error_of(out, 3), kTurnedError) << width;
    if (on_gpu()) {
      EXPECT_TRUE(bits_of(out) == bits_of(sequences.run(cpu(), 2, 1, 2, plans))) << width;
    }
  }
}

DEVICE_SUITE(AttentionPhase);

// A check also runs the GPU's form of the code, which holds blocks in registers.
TEST(AttentionPhaseCheck, FindsNoRaceAndTheSameBits) {
  const Sequences sequences(kTiny, 1, 266, 256);
  const auto plans = sequences.as_prompts(7);
  const auto expected = sequences.run(reside::Device::open("cpu"), 1, 1, 8, plans);
  const auto tasks = [&](reside::Trial& trial) {
    const auto out =
        sequences.submit(trial.device(), plans, [&](const auto&... all) { trial.run(all...); });
    EXPECT_TRUE(bits_of(out) == bits_of(expected));
  };
  EXPECT_EQ(phase_finding(sequences.program(2, 3, 8), tasks), "");
}

TEST(AttentionShapes, WorkFitsBesideTheWeights) {
  for (unsigned width = 2; width <= 256; width += 2) {
    const AttentionShape shape{64, 4, width, true, true, 1, 0};
    EXPECT_TRUE(is_supported(shape));
    EXPECT_LT(work_bytes(shape, 1), 32 << 10);
    EXPECT_LT(work_bytes(shape, 16), 96 << 10);
  }
  for (const AttentionShape shape : {AttentionShape{4, 3, 64, true, true, 1, 0},
                                     {4, 0, 64, true, true, 1, 0},
                                     {4, 2, 7, true, true, 1, 0},
                                     {4, 2, 258, true, true, 1, 0}})
    EXPECT_FALSE(is_supported(shape));
}

}  // namespace
