#include "models/sequences.hpp"

#include <algorithm>

namespace reside::models {

std::size_t Sequences::shared(Prompt prompt, unsigned sequence) const {
  const Prompt head = prompt.first(prompt.size() - 1);
  return std::ranges::mismatch(head, all_[sequence].tokens).in1 - head.begin();
}

std::vector<Sequences::Place> Sequences::choose(std::span<const Prompt> prompts) {
  struct Match {
    std::size_t prompt;
    Place place;
    std::size_t gain;
    std::uint64_t last_turn;
  };
  std::vector<Match> matches;
  for (std::size_t prompt = 0; prompt < prompts.size(); ++prompt) {
    for (unsigned sequence = 0; sequence < all_.size(); ++sequence) {
      const std::size_t kept = shared(prompts[prompt], sequence);
      const std::size_t held = all_[sequence].tokens.size();
      const bool is_worth = 2 * kept >= std::min(held, prompts[prompt].size());
      matches.push_back(
          {prompt, {sequence, kept}, is_worth ? kept : 0, held > 0 ? all_[sequence].last_turn : 0});
    }
  }
  std::ranges::stable_sort(matches, [](const Match& a, const Match& b) {
    return a.gain != b.gain ? a.gain > b.gain : a.last_turn < b.last_turn;
  });

  ++turn_;
  std::vector<Place> places(prompts.size());
  std::vector<bool> is_placed(prompts.size());
  for (const Match& match : matches) {
    std::uint64_t& last_turn = all_[match.place.sequence].last_turn;
    if (is_placed[match.prompt] || last_turn == turn_) continue;
    is_placed[match.prompt] = true;
    last_turn = turn_;
    places[match.prompt] = match.place;
  }
  return places;
}

}  // namespace reside::models
