// A language model on a device, from token ids to logits and to more tokens.
// docs/reference/language-models.md is the reference.
#pragma once

#include <reside/checkpoint.hpp>

namespace reside {

struct LanguageModelOptions {
  std::optional<std::size_t> context{};  ///< By default the checkpoint's, which is also the most.
  std::optional<unsigned> nodes{};

  /// Rounds the products' weights to 8 bits, with a scale for each 32 of them.
  bool int8 = false;

  /// Called on the constructor's thread. What it throws ends the load.
  std::function<void(std::size_t bytes, std::size_t of)> on_progress{};
};

/// A draw depends on the logits, the seed and the position alone.
struct Generation {
  std::optional<std::size_t> max_new_tokens = 32;  ///< None means as many as the context holds.
  float temperature = 0;                           ///< 0 takes the largest logit.
  unsigned top_k = 0;                              ///< 0 keeps all.
  float top_p = 1;
  std::uint64_t seed = 0;

  /// A reply ends after one of these, and includes it. By default they are the checkpoint's.
  std::optional<std::vector<Token>> stop{};

  /// Called on the caller's thread as tokens come, with the prompt's place in the batch. What it,
  /// or an InterruptibleWaits, throws ends the call and leaves the model usable.
  std::function<void(std::size_t prompt, Token)> on_token{};
};

/// Results have the same bits on every device, for any nodes, whatever else is in a batch and
/// whatever came before. One thread at a time may use it. A call throws Error before any work for a
/// token outside the vocabulary, or a prompt whose reply could pass the context.
class LanguageModel {
 public:
  LanguageModel(const Device& device, const Checkpoint& checkpoint,
                const LanguageModelOptions& options = {});
  LanguageModel(const Device& device, const std::filesystem::path& folder,
                const LanguageModelOptions& options = {})
      : LanguageModel(device, Checkpoint::open(folder), options) {}
  LanguageModel(LanguageModel&&) noexcept;
  LanguageModel& operator=(LanguageModel&&) noexcept;
  ~LanguageModel();

  /// Its `context` is that of the options.
  const ModelInfo& info() const;

  /// A row of `info().vocabulary` for each token.
  std::vector<float> logits(std::span<const Token> tokens);

  /// The new tokens. The caches of the last 8 sequences are kept, and the part of a prompt that
  /// starts as one of them does is not read again: so give a conversation whole at each turn.
  std::vector<Token> generate(std::span<const Token> prompt, const Generation& how = {});

  /// Up to 8 prompts share each pass over the weights, and more take turns.
  std::vector<std::vector<Token>> generate(std::span<const std::vector<Token>> prompts,
                                           const Generation& how = {});

  /// Of the last `generate`'s prompts, how many tokens were in a cache already.
  std::size_t reused_tokens() const;

  /// Empties the caches.
  void forget();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace reside
