#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/runner.hpp"
#include "support/text.hpp"

namespace reside::graph {

using detail::refuse;

static_assert(kMaxSequences == kMostSequences);

class Decoder::State {
 public:
  State(const Device& device, const Tensor& logits, const DecoderOptions& options)
      : context_(checked_context(options.context)), runner(device, logits, options) {
    for (const auto& [id, first_byte] : runner.plan().tables) {
      const Operation& gather = runner.plan()[id];
      std::size_t& limit = gather.index == Graph::Index::token ? known_tokens_ : context_;
      limit = std::min(limit, gather.weight.rows);
    }
  }

  std::size_t& length(unsigned sequence) {
    if (sequence >= kMaxSequences)
      refuse("sequences have numbers below {}, not {}", kMaxSequences, sequence);
    return lengths_[sequence];
  }

  void require_room(unsigned sequence, std::span<const Token> tokens, std::size_t count) {
    for (const Token token : tokens) {
      if (token >= known_tokens_)
        refuse("the token {} is outside the vocabulary of {}", token, known_tokens_);
    }
    if (count > context_ - length(sequence))
      refuse("{} more tokens after {} would pass the context of {}", count, length(sequence),
             context_);
  }

  void read(unsigned sequence, std::span<const Token> tokens, std::span<float> logits) {
    // So that logits need little memory on the device, and a long prompt can be interrupted.
    const std::size_t most = logits.empty() ? kMostSteps : 64;
    const std::size_t vocabulary = logits.empty() ? 0 : runner.plan().vocabulary();
    const unsigned rows = tokens.size() > 2 ? runner.most_rows() : 1;
    const std::uint64_t cache = runner.cache(sequence, length(sequence) + tokens.size());
    for (std::size_t first = 0; first < tokens.size(); first += most) {
      const std::size_t count = std::min(most, tokens.size() - first);
      const auto position = static_cast<unsigned>(length(sequence));
      Job job{};
      job.kind = logits.empty() ? Job::Kind::read : Job::Kind::read_with_logits;
      job.count = 1;
      job.spans = divide_up(position + count, kSpan);
      job.sequences[0] = {cache, position, 0, 0};
      runner.run(rows, job, divide_up(count, rows), tokens.subspan(first, count),
                 logits.subspan(first * vocabulary, count * vocabulary),
                 [](const MeshView& /*view*/) {});
      length(sequence) += count;
    }
  }

  void require_valid(std::span<const Continuation> batch, const Sampling& sampling) {
    if (!(sampling.temperature >= 0) || std::isinf(sampling.temperature))
      refuse("the temperature must be 0 or more, not {}", sampling.temperature);
    if (!(sampling.top_p > 0 && sampling.top_p <= 1))
      refuse("top_p must be above 0 and at most 1, not {}", sampling.top_p);
    if (runner.plan().vocabulary() > known_tokens_)
      refuse("the graph has {} logits, and can read only {} tokens", runner.plan().vocabulary(),
             known_tokens_);
    for (const Continuation& each : batch) {
      require_room(each.sequence, {&each.token, 1}, each.max_new_tokens);
      if (std::ranges::count(batch, each.sequence, &Continuation::sequence) > 1)
        refuse("the sequence {} is twice in one batch", each.sequence);
    }
  }

  /// One task, for as many of the unfinished sequences as a pass takes. Returns false if there is
  /// none.
  bool draw(std::span<Continuation> batch, const Sampling& sampling, std::span<const Token> stop,
            const std::function<void(unsigned, Token)>& on_token) {
    Job job{Job::Kind::generate, 0, 0, sampling.temperature, sampling.top_k, sampling.top_p,
            sampling.seed,       {}};
    std::vector<unsigned> places;
    unsigned passes = 0;
    for (unsigned place = 0; place < batch.size() && job.count < runner.most_rows(); ++place) {
      const auto& [sequence, token, left] = batch[place];
      if (left == 0) continue;
      const auto budget = static_cast<unsigned>(std::min<std::size_t>(left, kMostSteps));
      const auto position = static_cast<unsigned>(length(sequence));
      job.sequences[job.count++] = {runner.cache(sequence, position + budget), position, token,
                                    budget};
      job.spans = std::max(job.spans, divide_up(position + budget, kSpan));
      passes = std::max(passes, budget);
      places.push_back(place);
    }
    if (places.empty()) return false;
    // Tokens are handed over step by step, so their order is the same in every run.
    unsigned step = 0;
    unsigned row = 0;
    runner.run(std::bit_ceil(job.count), job, passes, stop, {}, [&](const MeshView& view) {
      for (; step < passes; ++step, row = 0) {
        for (; row < job.count; ++row) {
          Continuation& own = batch[places[row]];
          if (own.max_new_tokens == 0) continue;
          const auto drawn = view.get<unsigned>(drawn_at(step, row));
          if (drawn == 0) return;
          own.token = drawn - 1;
          own.max_new_tokens =
              std::ranges::count(stop, own.token) != 0 ? 0 : own.max_new_tokens - 1;
          ++length(own.sequence);
          on_token(places[row], own.token);
        }
      }
    });
    return true;
  }

 private:
  static std::size_t checked_context(std::size_t context) {
    constexpr std::size_t kLongest = std::size_t{1} << 24;  // A position is exact as a float.
    if (context == 0 || context > kLongest)
      refuse("the context must be from 1 to {} tokens, not {}", kLongest, context);
    return context;
  }

  std::size_t context_;
  std::size_t known_tokens_ = ~Token{0};
  std::array<std::size_t, kMaxSequences> lengths_{};

 public:
  Runner runner;
};

Decoder::Decoder(const Device& device, const Tensor& logits, const DecoderOptions& options)
    : state_(std::make_unique<State>(device, logits, options)) {}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

std::size_t Decoder::vocabulary() const { return state_->runner.plan().vocabulary(); }
std::size_t Decoder::weight_bytes() const { return state_->runner.plan().streams_end; }
std::string Decoder::source() const { return state_->runner.source(); }
std::size_t Decoder::length(unsigned sequence) const { return state_->length(sequence); }

void Decoder::truncate(unsigned sequence, std::size_t length) {
  std::size_t& own = state_->length(sequence);
  if (length > own)
    refuse("the sequence {} has {} tokens, so it can't be cut to {}", sequence, own, length);
  own = length;
}

void Decoder::read(unsigned sequence, std::span<const Token> tokens, std::span<float> logits) {
  state_->require_room(sequence, tokens, tokens.size());
  if (!logits.empty() && logits.size() != tokens.size() * vocabulary())
    refuse("{} tokens have {} logits, not {}", tokens.size(), tokens.size() * vocabulary(),
           logits.size());
  state_->read(sequence, tokens, logits);
}

void Decoder::generate(std::span<const Continuation> batch, const Sampling& sampling,
                       std::span<const Token> stop,
                       const std::function<void(unsigned, Token)>& on_token) {
  state_->require_valid(batch, sampling);
  std::vector<Continuation> rest(batch.begin(), batch.end());
  while (state_->draw(rest, sampling, stop, on_token)) {
  }
}

}  // namespace reside::graph
