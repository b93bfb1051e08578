// What needs no device. tests/python/test_checkpoints.py has the files and their refusals.
#include <fmt/format.h>

#include <cmath>
#include <future>
#include <numeric>
#include <reside/checkpoint.hpp>

#include "../bench/model_configs.hpp"
#include "models/sequences.hpp"
#include "models/transposer.hpp"
#include "support.hpp"

namespace checkpoint_test {

using namespace reside;
using testing::ElementsAre;

template <class T>
std::vector<T> rows(const graph::Weight& weight, std::size_t first, std::size_t count) {
  std::vector<T> values(count * weight.columns);
  weight.read(first, std::as_writable_bytes(std::span(values)));
  return values;
}

std::size_t parameters(const char* config) {
  std::size_t count = 0;
  for (const auto& [name, weight] : Checkpoint::random(config).weights)
    count += weight.rows * weight.columns;
  return count;
}

TEST(Checkpoints, HaveThePublishedModelsSizes) {
  EXPECT_EQ(parameters(bench::kSmolLm2_135M), 134'515'008);
  EXPECT_EQ(parameters(bench::kQwen3_600M), 596'049'920);
  EXPECT_EQ(parameters(bench::kLlama32_1B), 1'235'814'400);
}

TEST(Checkpoints, MakeTheSameWeightsInAnyPieces) {
  const auto weight = [](std::uint64_t seed, const std::string& name) {
    return Checkpoint::random(R"({"model_type": "llama", "vocab_size": 9, "hidden_size": 102,
        "intermediate_size": 400, "num_hidden_layers": 1, "num_attention_heads": 1,
        "dtype": "float32"})",
                              seed)
        .weights.at("model.layers.0.mlp." + name + "_proj.weight");
  };
  const auto all = rows<float>(weight(1, "up"), 0, 400);
  EXPECT_EQ(rows<float>(weight(1, "up"), 3, 2), std::vector(&all[3 * 102], &all[5 * 102]));
  EXPECT_NE(rows<float>(weight(2, "up"), 0, 400), all);
  EXPECT_NE(rows<float>(weight(1, "gate"), 0, 400), all);
  EXPECT_NEAR(std::inner_product(all.begin(), all.end(), all.begin(), 0.0) / 400, 1, 0.03);
  EXPECT_NEAR(std::accumulate(all.begin(), all.end(), 0.0) / all.size(), 0, 0.002);
}

TEST(Checkpoints, RoundRotaryFrequenciesAsAnExactPowWould) {
  for (const char* config : {bench::kSmolLm2_135M, bench::kQwen3_600M}) {
    const ModelInfo info = Checkpoint::random(config).info;
    const long double theta = info.family == "llama" ? 1e5 : 1e6;
    ASSERT_EQ(info.frequencies.size(), info.head_width / 2);
    for (std::size_t i = 0; i < info.frequencies.size(); ++i)
      EXPECT_EQ(info.frequencies[i],
                1 / static_cast<float>(std::pow(theta, 2.0L * i / info.head_width)));
  }
}

TEST(Checkpoints, ScaleLlama3sFrequenciesAsTransformersDoes) {
  const std::vector<float> ours = Checkpoint::random(bench::kLlama32_1B).info.frequencies;
  // The last that is kept, the three that are blended, and two that are divided by 32.
  for (const auto& [i, theirs] : std::map<int, float>{{14, 3.21144611e-03F},
                                                      {15, 1.29054801e-03F},
                                                      {16, 4.29556705e-04F},
                                                      {17, 9.70828623e-05F},
                                                      {18, 1.94616387e-05F},
                                                      {31, 9.41830649e-08F}})
    EXPECT_NEAR(ours[i] / theirs, 1, 1e-6) << i;
}

TEST(Checkpoints, TransposeAcrossPanelsFromSeveralThreads) {
  constexpr std::size_t kRows = 37, kPart = 450;
  const models::Elements counting{Scalar::bf16, [](std::size_t first, std::span<std::byte> to) {
                                    auto* words = reinterpret_cast<std::uint16_t*>(to.data());
                                    std::iota(words, words + to.size() / 2, first);
                                  }};
  const auto parts = models::Transposer().split(counting, kRows, 3 * kPart, 3);
  const auto wrong_elements = [&](std::size_t block) {
    std::size_t wrong = 0;
    for (std::size_t part = 0; part < 3; ++part) {
      for (std::size_t first = 0; first < kPart; first += block) {
        const auto got = rows<std::uint16_t>(parts[part], first, std::min(block, kPart - first));
        for (std::size_t i = 0; i < got.size(); ++i)
          wrong += got[i] != i % kRows * 3 * kPart + part * kPart + first + i / kRows;
      }
    }
    return wrong;
  };
  std::vector<std::future<std::size_t>> readers;
  for (const std::size_t block : {1, 8, 61, 450})
    readers.push_back(std::async(std::launch::async, wrong_elements, block));
  for (auto& reader : readers) EXPECT_EQ(reader.get(), 0);
}

TEST(Sequences, GoToThePromptsThatGainMost) {
  models::Sequences sequences;
  const auto ask = [&](const std::vector<std::vector<Token>>& prompts) {
    std::vector<std::string> places;
    const std::vector<models::Prompt> spans(prompts.begin(), prompts.end());
    for (const auto [sequence, kept] : sequences.choose(spans)) {
      sequences.tokens(sequence) = prompts[places.size()];
      places.push_back(fmt::format("{} keeps {}", sequence, kept));
    }
    return places;
  };
  EXPECT_THAT(ask({{1, 2, 3, 4}}), ElementsAre("0 keeps 0"));
  EXPECT_THAT(ask({{1, 2, 3, 4}}), ElementsAre("0 keeps 3"));
  EXPECT_THAT(ask({{1, 7, 7, 7}}), ElementsAre("1 keeps 0"));
  EXPECT_THAT(ask({{1, 2, 9}, {1, 2, 3, 4, 5}}), ElementsAre("2 keeps 0", "0 keeps 4"));
  ask({{10}, {11}, {12}, {13}, {14}});
  EXPECT_THAT(ask({{20, 21}}), ElementsAre("1 keeps 0"));
}

}  // namespace checkpoint_test
