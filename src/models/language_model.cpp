#include <algorithm>
#include <atomic>
#include <cmath>
#include <reside/language_model.hpp>

#include "models/sequences.hpp"
#include "support/text.hpp"

namespace reside {
namespace {

using detail::refuse;
using models::Prompt;

ModelInfo with_context(ModelInfo info, std::optional<std::size_t> context) {
  if (context && (*context == 0 || *context > info.context))
    refuse("context must be from 1 to this model's {} tokens, not {}", info.context, *context);
  info.context = context.value_or(info.context);
  return info;
}

void check_tokens(const ModelInfo& info, Prompt tokens, const std::string& what) {
  const auto bad = std::ranges::find_if(tokens, [&](Token id) { return id >= info.vocabulary; });
  if (bad != tokens.end())
    refuse("{} has the token {}, and the vocabulary is 0 to {}", what, *bad, info.vocabulary - 1);
}

void check_request(const ModelInfo& info, std::span<const Prompt> prompts, const Generation& how) {
  if (!(how.temperature >= 0) || std::isinf(how.temperature))
    refuse("temperature must be finite and 0 or more, not {}", how.temperature);
  if (!(how.top_p > 0 && how.top_p <= 1))
    refuse("top_p must be above 0 and at most 1, not {}", how.top_p);
  if (how.stop) check_tokens(info, *how.stop, "stop");
  for (std::size_t i = 0; i < prompts.size(); ++i) {
    const std::string what = prompts.size() == 1 ? "the prompt" : fmt::format("prompt {}", i);
    const std::size_t length = prompts[i].size();
    if (length == 0) refuse("{} is empty, and needs at least one token", what);
    check_tokens(info, prompts[i], what);
    if (length >= info.context)
      refuse("{} has {} tokens, which leaves no room in the context of {}. Shorten it", what,
             length, info.context);
    if (how.max_new_tokens > info.context - length)
      refuse("{} has {} tokens, and {} more would pass the context of {}. Ask for at most {}", what,
             length, *how.max_new_tokens, info.context, info.context - length);
  }
}

}  // namespace

struct LanguageModel::State {
  State(const Device& device, const Checkpoint& checkpoint, const LanguageModelOptions& options)
      : info(with_context(checkpoint.info, options.context)),
        decoder(device, checkpoint.logits,
                {.context = info.context,
                 .nodes = options.nodes,
                 .int8 = options.int8,
                 .on_progress = options.on_progress}) {}

  /// A call's hold on the model.
  class Use {
   public:
    explicit Use(State& state) : state_(state) {
      if (state.in_use.exchange(true))
        refuse("the model is in use: a callback or another thread can't call it meanwhile");
    }
    // The decoder hasn't read a reply's last token, nor the rest of an interrupted prompt.
    ~Use() {
      for (unsigned i = 0; i < graph::kMaxSequences; ++i) {
        std::vector<Token>& tokens = state_.sequences.tokens(i);
        tokens.resize(std::min(tokens.size(), state_.decoder.length(i)));
      }
      state_.in_use = false;
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

   private:
    State& state_;
  };

  /// For the prompts from `first` on that fit in one batch.
  void take_turn(std::span<const Prompt> all, std::size_t first, const Generation& how,
                 std::vector<std::vector<Token>>& replies) {
    const Use use(*this);
    const auto prompts =
        all.subspan(first, std::min<std::size_t>(all.size() - first, graph::kMaxSequences));
    if (first == 0) reused = 0;
    std::vector<graph::Continuation> batch;
    for (const auto [sequence, kept] : sequences.choose(prompts)) {
      const Prompt prompt = prompts[batch.size()];
      decoder.truncate(sequence, kept);
      sequences.tokens(sequence).assign(prompt.begin(), prompt.end());
      reused += kept;
      decoder.read(sequence, prompt.subspan(kept, prompt.size() - 1 - kept));
      batch.push_back(
          {sequence, prompt.back(), how.max_new_tokens.value_or(info.context - prompt.size())});
    }
    decoder.generate(batch, {how.temperature, how.top_k, how.top_p, how.seed},
                     how.stop ? *how.stop : info.stop, [&](unsigned place, Token token) {
                       sequences.tokens(batch[place].sequence).push_back(token);
                       replies[first + place].push_back(token);
                       if (how.on_token) how.on_token(first + place, token);
                     });
  }

  std::vector<std::vector<Token>> generate(std::span<const Prompt> prompts, const Generation& how) {
    check_request(info, prompts, how);
    std::vector<std::vector<Token>> replies(prompts.size());
    if (how.max_new_tokens == 0U) return replies;
    for (std::size_t first = 0; first < prompts.size(); first += graph::kMaxSequences)
      take_turn(prompts, first, how, replies);
    return replies;
  }

  ModelInfo info;
  graph::Decoder decoder;
  models::Sequences sequences;
  std::size_t reused = 0;
  std::atomic<bool> in_use = false;
};

LanguageModel::LanguageModel(const Device& device, const Checkpoint& checkpoint,
                             const LanguageModelOptions& options)
    : state_(std::make_unique<State>(device, checkpoint, options)) {}
LanguageModel::LanguageModel(LanguageModel&&) noexcept = default;
LanguageModel& LanguageModel::operator=(LanguageModel&&) noexcept = default;
LanguageModel::~LanguageModel() = default;

const ModelInfo& LanguageModel::info() const { return state_->info; }

std::size_t LanguageModel::reused_tokens() const { return state_->reused; }

std::vector<float> LanguageModel::logits(std::span<const Token> tokens) {
  check_tokens(info(), tokens, "the sequence");
  if (tokens.size() > info().context)
    refuse("the sequence has {} tokens, and the context is {}", tokens.size(), info().context);
  if (tokens.empty()) return {};
  const State::Use use(*state_);
  std::vector<float> rows(tokens.size() * info().vocabulary);
  // Every row is wanted, so no cache helps. The sequence counts as empty, to be the next one taken.
  const Prompt matches_nothing = tokens.first(1);
  const unsigned sequence = state_->sequences.choose({&matches_nothing, 1})[0].sequence;
  state_->sequences.tokens(sequence).clear();
  state_->decoder.truncate(sequence, 0);
  state_->decoder.read(sequence, tokens, rows);
  return rows;
}

std::vector<Token> LanguageModel::generate(std::span<const Token> prompt, const Generation& how) {
  return std::move(state_->generate({&prompt, 1}, how)[0]);
}

std::vector<std::vector<Token>> LanguageModel::generate(std::span<const std::vector<Token>> prompts,
                                                        const Generation& how) {
  return state_->generate(std::vector<Prompt>(prompts.begin(), prompts.end()), how);
}

void LanguageModel::forget() {
  const State::Use use(*state_);
  for (unsigned i = 0; i < graph::kMaxSequences; ++i) state_->decoder.truncate(i, 0);
}

}  // namespace reside
