// tests/python/test_transformers.py compares the logits with a reference.
#include <algorithm>
#include <numeric>
#include <reside/language_model.hpp>

#include "../bench/model_configs.hpp"
#include "support.hpp"

namespace language_model_test {

using namespace reside;
using Tokens = std::vector<Token>;

// The shape of tests/python/checkpoints.py too, so that both use the same compiled programs.
constexpr const char* kSmall = R"({"model_type": "llama", "vocab_size": 250, "hidden_size": 128,
    "intermediate_size": 192, "num_hidden_layers": 2, "num_attention_heads": 2,
    "num_key_value_heads": 1, "max_position_embeddings": 128})";

Tokens prompt(std::size_t length, Token start = 3) {
  Tokens tokens(length);
  for (std::size_t i = 0; i < length; ++i) tokens[i] = (start + i * i * 7) % 250;
  return tokens;
}

Tokens joined(Tokens first, const Tokens& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The likeliest token after each position from `first` on.
Tokens likeliest(const std::vector<float>& logits, std::size_t vocabulary, std::size_t first) {
  Tokens tokens;
  for (auto row = logits.begin() + first * vocabulary; row != logits.end(); row += vocabulary)
    tokens.push_back(std::max_element(row, row + vocabulary) - row);
  return tokens;
}

class LanguageModels : public OnEachDevice {
 protected:
  static LanguageModel small(const LanguageModelOptions& options = {}) {
    return {device(), Checkpoint::random(kSmall), options};
  }
};
DEVICE_SUITE(LanguageModels);

// One test, since each process would compile the same programs, and two of them at once.
TEST_P(LanguageModels, GiveTheSameResultsHoweverTheyAreAsked) {
  LanguageModel model = small();
  const Tokens start = prompt(17);
  const Tokens reply = model.generate(start, {.max_new_tokens = 16});
  const Tokens whole = joined(start, reply);
  const std::span read = std::span(whole).first(32);
  const std::vector<float> logits = model.logits(read);
  EXPECT_EQ(likeliest(logits, 250, 16), reply);
  EXPECT_NEAR(std::inner_product(logits.begin(), logits.end(), logits.begin(), 0.0) / logits.size(),
              1, 0.25);
  LanguageModel other(Device::open("cpu"), Checkpoint::random(kSmall), {.nodes = 1});
  EXPECT_EQ(bits_of(other.logits(read)), bits_of(logits));

  // A conversation's next turn reads only what is new.
  const Tokens next = joined(whole, prompt(16, 9));
  const Generation drawn{.max_new_tokens = 12, .temperature = 1, .top_k = 40, .seed = 5};
  const Tokens second = model.generate(next, drawn);
  EXPECT_EQ(model.reused_tokens(), 32);
  model.forget();
  EXPECT_EQ(model.generate(next, drawn), second);
  EXPECT_EQ(model.reused_tokens(), 0);

  // More prompts than a pass takes.
  std::vector<Tokens> prompts{next};
  for (Token i = 1; i < 9; ++i) prompts.push_back(prompt(i % 2 == 0 ? 1 : 17, 20 * i));
  std::vector<Tokens> streamed(prompts.size());
  Generation streaming = drawn;
  streaming.on_token = [&](std::size_t place, Token token) { streamed[place].push_back(token); };
  const std::vector<Tokens> replies = model.generate(prompts, streaming);
  EXPECT_EQ(streamed, replies);
  model.forget();
  for (std::size_t i = 0; i < prompts.size(); ++i)
    EXPECT_EQ(model.generate(prompts[i], drawn), replies[i]) << i;

  const auto first_stop = std::ranges::find(reply, reply[5]);
  EXPECT_EQ(model.generate(start, {.stop = Tokens{reply[5]}}),
            Tokens(reply.begin(), first_stop + 1));
  EXPECT_EQ(model.generate(start, {.max_new_tokens = std::nullopt}).size(), 128 - 17);

  // A callback's exception ends the call, and leaves the caches right.
  const Generation intruding{.on_token = [&](std::size_t, Token) { model.forget(); }};
  EXPECT_THAT(message_of([&] { model.generate(start, intruding); }), HasSubstr("is in use"));
  EXPECT_EQ(model.generate(next, drawn), second);
}

TEST_P(LanguageModels, RefuseBadRequestsBeforeAnyWork) {
  EXPECT_THAT(message_of([] { small({.context = 129}); }), HasSubstr("this model's 128 tokens"));
  LanguageModel model = small();
  const auto refusal = [&](const Tokens& last, Generation how) {
    std::vector<Tokens> prompts(8, prompt(1));
    prompts.push_back(last);
    how.on_token = [](std::size_t, Token) { ADD_FAILURE(); };
    return message_of([&] { model.generate(prompts, how); });
  };
  EXPECT_THAT(refusal(prompt(97), {}), AllOf(HasSubstr("prompt 8 has 97"), HasSubstr("most 31")));
  EXPECT_THAT(refusal(prompt(128), {}), HasSubstr("context of 128"));
  EXPECT_THAT(refusal({}, {}), HasSubstr("is empty"));
  EXPECT_THAT(refusal({250}, {}), HasSubstr("the token 250"));
  EXPECT_THAT(refusal({1}, {.max_new_tokens = SIZE_MAX}), HasSubstr("would pass the context"));
  EXPECT_THAT(refusal({1}, {.temperature = -1}), HasSubstr("temperature"));
  EXPECT_THAT(refusal({1}, {.top_p = 0}), HasSubstr("top_p"));
  EXPECT_THAT(refusal({1}, {.stop = Tokens{250}}), HasSubstr("stop has"));
  EXPECT_THAT(message_of([&] { model.logits(prompt(129)); }), HasSubstr("context is 128"));
  EXPECT_THAT(model.generate(prompt(5), {.max_new_tokens = 0}), testing::IsEmpty());
}

TEST(LanguageModelOnAGpu, HasTheCpusLogitsOver200TokensOfSmolLm2sShape) {
  if (Device::open().info().id == "cpu") GTEST_SKIP() << "there is no GPU";
  const Checkpoint checkpoint = Checkpoint::random(bench::kSmolLm2_135M, 7);
  LanguageModel gpu(Device::open(), checkpoint), cpu(Device::open("cpu"), checkpoint);
  const Generation how{.max_new_tokens = 200, .temperature = 1, .top_p = 0.9F, .seed = 1};
  const Tokens reply = gpu.generate(prompt(8), how);
  EXPECT_EQ(cpu.generate(prompt(8), how), reply);
  const Tokens whole = joined(prompt(8), reply);
  EXPECT_TRUE(bits_of(gpu.logits(whole)) == bits_of(cpu.logits(whole)));
}

}  // namespace language_model_test
