// Which of a decoder's sequences a prompt should go to, so that the most of a cache is used again.
#pragma once

#include <array>
#include <reside/decoder.hpp>

namespace reside::models {

using Prompt = std::span<const graph::Token>;

class Sequences {
 public:
  struct Place {
    unsigned sequence = 0;
    std::size_t kept = 0;  ///< How many of the prompt's tokens it has read. Never the last.
  };

  /// A different sequence for each prompt, of at most kMaxSequences. A prompt takes the one that it
  /// shares most with, if that is half of either. Otherwise it takes the one unused for longest,
  /// so that a shared greeting doesn't cost another conversation its cache.
  std::vector<Place> choose(std::span<const Prompt> prompts);

  /// What the sequence has read. Whoever changes the decoder keeps this in step.
  std::vector<graph::Token>& tokens(unsigned sequence) { return all_[sequence].tokens; }

 private:
  struct Sequence {
    std::vector<graph::Token> tokens;
    std::uint64_t last_turn = 0;
  };

  std::size_t shared(Prompt prompt, unsigned sequence) const;

  std::array<Sequence, graph::kMaxSequences> all_;
  std::uint64_t turn_ = 0;
};

}  // namespace reside::models
