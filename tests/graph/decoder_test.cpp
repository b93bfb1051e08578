#include <cmath>
#include <random>
#include <reside/decoder.hpp>
#include <reside/device/small_floats.hpp>

#include "support.hpp"

namespace {

namespace graph = reside::graph;
using graph::Token;
using reside::Scalar;
using Doubles = std::vector<double>;

/// Seeded values that each type holds exactly.
struct Table {
  Table(std::mt19937& random, std::size_t rows, std::size_t columns, Scalar type, float centre = 0)
      : values(rows * columns) {
    const float scale =
        std::exp2(-std::round(std::log2(static_cast<float>(rows == 1 ? 16 : columns)) / 2));
    for (double& value : values)
      value = reside::Bf16(centre +
                           scale * static_cast<float>(static_cast<int>(random() % 255) - 127) / 64);
    weight = {type, rows, columns,
              [all = values, columns, type](std::size_t first, std::span<std::byte> to) {
                const std::size_t each = type == Scalar::f32 ? 4 : 2;
                for (std::size_t i = 0; i < to.size() / each; ++i) {
                  const auto value = static_cast<float>(all.at(first * columns + i));
                  const unsigned bits = type == Scalar::f32   ? bits_of(value)
                                        : type == Scalar::f16 ? reside::Half(value).bits
                                                              : reside::Bf16(value).bits;
                  std::memcpy(&to[i * each], &bits, each);
                }
              }};
  }

  Doubles row(std::size_t index) const {
    return {&values[index * weight.columns], &values[index * weight.columns] + weight.columns};
  }

  Doubles times(const Doubles& x) const {
    Doubles y(weight.rows);
    for (std::size_t i = 0; i < values.size(); ++i) y[i / x.size()] += values[i] * x[i % x.size()];
    return y;
  }

  Doubles values;
  graph::Weight weight;
};

Doubles zip(Doubles a, const Doubles& b, double (*f)(double, double)) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = f(a[i], b[i % b.size()]);
  return a;
}
Doubles plus(const Doubles& a, const Doubles& b) {
  return zip(a, b, [](double x, double y) { return x + y; });
}

Doubles normalised(Doubles x, const Table& gain, bool centred) {
  const auto size = static_cast<double>(x.size());
  const double mean = centred ? std::accumulate(x.begin(), x.end(), 0.0) / size : 0;
  for (double& value : x) value -= mean;
  const double factor =
      1 / std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / size + 1e-3);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] *= factor * gain.values[i];
  return x;
}

/// Three layers with every kind of product, at awkward widths.
class SmallModel {
 public:
  static constexpr std::size_t kVocabulary = 1003;
  static constexpr std::size_t kWidth = 134;
  static constexpr std::size_t kHidden = 1300;
  static constexpr std::size_t kHead = 16;

  SmallModel() {
    for (int i = 0; i < 3; ++i) layers_.push_back({random_});
  }

  graph::Tensor describe() const {
    const graph::Graph g;
    graph::Tensor x = g.gather(words_.weight, graph::Graph::Index::token) +
                      g.gather(places_.weight, graph::Graph::Index::position);
    for (const Layer& layer : layers_) {
      const graph::Tensor a = rms_norm(x, layer.gain.weight, 1e-3F);
      const graph::Tensor query = product(layer.query.weight, a);
      const graph::Tensor key = product(layer.key.weight, a);
      const graph::Tensor value = product(layer.value.weight, a);
      x = x + product(layer.out.weight, attention(query, key, value, kHead, 0.25F));
      const graph::Tensor b = layer_norm(x, layer.gain.weight, layer.bias.weight, 1e-3F);
      const graph::Tensor hidden =
          silu(product(layer.gate.weight, b)) * product(layer.up.weight, b);
      x = x + (product(layer.down.weight, hidden) + g.constant(layer.bias.weight)) * 0.5F;
    }
    return product(head_.weight, x);
  }

  Doubles logits(const std::vector<Token>& tokens) const {
    std::vector<std::vector<Doubles>> keys(layers_.size());
    std::vector<std::vector<Doubles>> values(layers_.size());
    Doubles all;
    for (std::size_t position = 0; position < tokens.size(); ++position) {
      Doubles x = plus(words_.row(tokens[position]), places_.row(position));
      for (std::size_t i = 0; i < layers_.size(); ++i) {
        const Layer& layer = layers_[i];
        const Doubles a = normalised(x, layer.gain, false);
        keys[i].push_back(layer.key.times(a));
        values[i].push_back(layer.value.times(a));
        x = plus(x, layer.out.times(attend(layer.query.times(a), keys[i], values[i])));
        const Doubles b = plus(normalised(x, layer.gain, true), layer.bias.values);
        const Doubles hidden =
            zip(layer.gate.times(b), layer.up.times(b),
                [](double gate, double up) { return gate / (1 + std::exp(-gate)) * up; });
        x = zip(x, plus(layer.down.times(hidden), layer.bias.values),
                [](double old, double step) { return old + step / 2; });
      }
      std::ranges::copy(head_.times(x), std::back_inserter(all));
    }
    return all;
  }

 private:
  struct Layer {
    std::mt19937& random;
    Table gain{random, 1, kWidth, Scalar::f32, 1};
    Table bias{random, 1, kWidth, Scalar::bf16};
    Table query{random, 2 * kHead, kWidth, Scalar::bf16};
    Table key{random, kHead, kWidth, Scalar::bf16};
    Table value{random, kHead, kWidth, Scalar::bf16};
    Table out{random, kWidth, 2 * kHead, Scalar::f32};
    Table gate{random, kHidden, kWidth, Scalar::f16};
    Table up{random, kHidden, kWidth, Scalar::f16};
    Table down{random, kWidth, kHidden, Scalar::bf16};
  };

  static Doubles attend(const Doubles& query, const std::vector<Doubles>& keys,
                        const std::vector<Doubles>& values) {
    Doubles out(query.size());
    for (std::size_t first = 0; first < query.size(); first += kHead) {
      double total = 0;
      for (std::size_t position = 0; position < keys.size(); ++position) {
        const double weight = std::exp(
            std::inner_product(keys[position].begin(), keys[position].end(), &query[first], 0.0) /
            4);
        total += weight;
        for (std::size_t i = 0; i < kHead; ++i) out[first + i] += weight * values[position][i];
      }
      for (std::size_t i = 0; i < kHead; ++i) out[first + i] /= total;
    }
    return out;
  }

  std::mt19937 random_{7};  // NOLINT(*-random-generator-seed,cert-*)
  Table words_{random_, kVocabulary, kWidth, Scalar::bf16};
  Table places_{random_, 400, kWidth, Scalar::f16};
  Table head_{random_, kVocabulary, kWidth, Scalar::bf16};
  std::vector<Layer> layers_;
};

const SmallModel& small_model() {
  static const SmallModel model;
  return model;
}

std::vector<Token> some_tokens(std::size_t count, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<Token> tokens(count);
  for (Token& token : tokens) token = random() % SmallModel::kVocabulary;
  return tokens;
}

std::vector<float> logits_of(graph::Decoder& decoder, std::span<const Token> tokens,
                             unsigned sequence = 0) {
  std::vector<float> logits(tokens.size() * decoder.vocabulary());
  decoder.read(sequence, tokens, logits);
  return logits;
}

double distance(const std::vector<float>& actual, const Doubles& expected) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(actual.at(i) - expected[i], 2);
    size += std::pow(expected[i], 2);
  }
  return std::sqrt(error / size);
}

std::vector<std::vector<Token>> drawn(graph::Decoder& decoder,
                                      const std::vector<graph::Continuation>& batch,
                                      const graph::Sampling& sampling = {},
                                      const std::vector<Token>& stop = {}) {
  std::vector<std::vector<Token>> tokens(batch.size());
  decoder.generate(batch, sampling, stop,
                   [&](unsigned place, Token token) { tokens.at(place).push_back(token); });
  return tokens;
}

class Decoders : public OnEachDevice {
 protected:
  static graph::Decoder on_cpu(bool int8 = false) {
    return {reside::Device::open("cpu"), small_model().describe(), {.nodes = 2, .int8 = int8}};
  }
  static graph::Decoder load() {
    return on_gpu() ? graph::Decoder(device(), small_model().describe()) : on_cpu();
  }
};

TEST_P(Decoders, MatchAPlainModelAndHaveOneSetOfBits) {
  const std::vector<Token> tokens = some_tokens(pick(19, 300));
  const Doubles expected = small_model().logits(tokens);
  for (const bool int8 : {false, true}) {
    graph::Decoder direct = on_cpu(int8);
    const std::vector<float> logits = logits_of(direct, tokens);
    // The cache's bf16 sets the first bound.
    EXPECT_LT(distance(logits, expected), int8 ? 3e-2 : 4e-3);
    graph::Decoder streamed(device(), small_model().describe(),
                            {.nodes = pick(3U, 100U), .int8 = int8, .streams = true});
    EXPECT_TRUE(bits_of(logits_of(streamed, tokens)) == bits_of(logits));
    if (int8 && !on_gpu()) continue;
    // One at a time, after a prompt that gave no logits.
    streamed.read(1, std::span(tokens).first(tokens.size() - 2));
    EXPECT_TRUE(std::ranges::equal(
        bits_of(logits_of(streamed, std::span(tokens).last(2), 1)),
        bits_of(logits) | std::views::drop(logits.size() - 2 * SmallModel::kVocabulary)));
  }
}

TEST_P(Decoders, DrawWhatTheLogitsSayInAnyBatch) {
  graph::Decoder decoder = load();
  const std::vector<Token> prompt = some_tokens(20);
  const auto start = [&](unsigned sequence, std::size_t most) {
    decoder.truncate(sequence, 0);
    decoder.read(sequence, std::span(prompt).first(6 * sequence));
    return graph::Continuation{sequence, prompt[6 * sequence], most};
  };
  const std::vector<Token> greedy = drawn(decoder, {start(2, 40)})[0];
  EXPECT_EQ(decoder.length(2), 12 + 40);
  std::vector<Token> all(prompt.begin(), prompt.begin() + 13);
  all.insert(all.end(), greedy.begin(), greedy.end());
  const std::vector<float> logits = logits_of(decoder, all, 5);
  for (std::size_t i = 0; i < 40; ++i) {
    const auto row =
        std::span(logits).subspan((12 + i) * SmallModel::kVocabulary, SmallModel::kVocabulary);
    EXPECT_EQ(greedy.at(i), std::ranges::max_element(row) - row.begin()) << i;
  }

  const graph::Sampling warm{.temperature = 1, .top_k = 50, .top_p = 0.9F, .seed = 3};
  std::vector<std::vector<Token>> alone;
  for (unsigned sequence = 0; sequence < 3; ++sequence)
    alone.push_back(drawn(decoder, {start(sequence, 9 + sequence)}, warm)[0]);
  EXPECT_EQ(drawn(decoder, {start(0, 9), start(1, 10), start(2, 11)}, warm), alone);
  alone[1].erase(std::ranges::find(alone[1], alone[1][3]) + 1, alone[1].end());
  EXPECT_EQ(drawn(decoder, {start(0, 9), start(1, 10), start(2, 11)}, warm, {alone[1].back()})[1],
            alone[1]);
  EXPECT_EQ(decoder.length(1), 6 + alone[1].size());
}

TEST_P(Decoders, GoOnAfterAnInterruption) {
  graph::Decoder decoder = load();
  const std::vector<Token> whole = drawn(decoder, {{0, 5, 300}}, {.temperature = 1})[0];
  std::vector<Token> tokens;
  const graph::Continuation first{1, 5, 390};
  const auto take = [&](unsigned /*place*/, Token token) {
    tokens.push_back(token);
    if (tokens.size() == 7) throw std::runtime_error("enough");
  };
  EXPECT_EQ(message_of<std::runtime_error>(
                [&] { decoder.generate({&first, 1}, {.temperature = 1}, {}, take); }),
            "enough");
  EXPECT_EQ(decoder.length(1), 7);
  std::ranges::copy(drawn(decoder, {{1, tokens.back(), 293}}, {.temperature = 1})[0],
                    std::back_inserter(tokens));
  EXPECT_EQ(tokens, whole);
}

TEST_P(Decoders, RunOperationsThatCannotBeFused) {
  std::mt19937 random(3);  // NOLINT(*-random-generator-seed,cert-*)
  const Table words(random, 5, 12, Scalar::f32);
  const Table gain(random, 1, 12, Scalar::f32, 1);
  const Table square(random, 12, 12, Scalar::f32);
  const graph::Graph g;
  const graph::Tensor x = g.gather(words.weight, graph::Graph::Index::token);
  const graph::Tensor shared = product(square.weight, x);  // Two phases need it.
  const graph::Tensor mixed = tanh(shared) - product(square.weight, relu(shared)) / (exp(x) + 1);
  graph::Decoder decoder(device(), softmax(rms_norm(mixed, gain.weight, 1e-3F)), {.nodes = 2});
  const Doubles y = square.times(words.row(4));
  const Doubles second =
      square.times(zip(y, y, [](double value, double) { return std::max(value, 0.0); }));
  Doubles expected =
      zip(y, zip(second, words.row(4), [](double a, double b) { return a / (std::exp(b) + 1); }),
          [](double a, double b) { return std::tanh(a) - b; });
  expected = zip(normalised(expected, gain, false), {0},
                 [](double value, double) { return std::exp(value); });
  expected = zip(expected, {std::accumulate(expected.begin(), expected.end(), 0.0)},
                 [](double a, double b) { return a / b; });
  EXPECT_LT(distance(logits_of(decoder, std::array<Token, 1>{4}), expected), 5e-6);
}

DEVICE_SUITE(Decoders);

TEST(Graphs, BecomeOneLoopOverTheLayers) {
  const std::string source =
      graph::Decoder(reside::Device::open("cpu"), small_model().describe()).source();
  EXPECT_THAT(source, AllOf(HasSubstr("for (unsigned layer = 0; layer < 3; ++layer)"),
                            HasSubstr("silu(y[")));
}

TEST(Graphs, RefuseWhatDoesNotFit) {
  const graph::Graph g;
  const graph::Weight six = graph::Weight::of(std::vector<float>(6), 2);
  const graph::Tensor x = g.gather(six, graph::Graph::Index::token);
  EXPECT_THAT(message_of([&] { product(six, product(six, x)); }),
              HasSubstr("3 columns, and its input 2"));
  EXPECT_THAT(message_of([&] { x + product(six, x); }), HasSubstr("have 3 and 2 elements"));
  EXPECT_THAT(message_of([&] { x + graph::Graph().gather(six, graph::Graph::Index::token); }),
              HasSubstr("one graph"));
  const reside::Device cpu = reside::Device::open("cpu");
  graph::Weight huge = six;
  huge.rows = 1 << 22;
  huge.columns = 1 << 22;
  EXPECT_THAT(message_of([&] { graph::Decoder(cpu, g.gather(huge, graph::Graph::Index::token)); }),
              HasSubstr("too large for cpu"));

  graph::Decoder decoder(cpu, small_model().describe());
  EXPECT_THAT(message_of([&] { decoder.read(0, std::array<Token, 2>{1, 1003}); }),
              HasSubstr("token 1003 is outside"));
  EXPECT_THAT(message_of([&] { decoder.read(0, some_tokens(401)); }),
              HasSubstr("pass the context of 400"));
  EXPECT_THAT(message_of([&] { drawn(decoder, {{0, 1, 1}, {0, 2, 1}}); }), HasSubstr("twice"));
  EXPECT_THAT(message_of([&] { drawn(decoder, {{0, 1, 1}}, {.top_p = 0}); }), HasSubstr("top_p"));
  EXPECT_EQ(decoder.length(0), 0);
}

}  // namespace
