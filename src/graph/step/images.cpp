#include "graph/step/images.hpp"

#include <cstring>

#include "support/text.hpp"

namespace reside::graph::step {
namespace {

/// Row by row, each padded to the pitch.
void pack_columns(const Fusion& fusion, const Phase& phase, unsigned rank, unsigned* to) {
  std::vector<Strides> views;
  unsigned id = phase.weight.value();
  for (; fusion.kind(id) == Kind::view; id = fusion[id].inputs[0]) views.emplace_back(fusion[id]);
  const Tensor& weight = fusion[id];
  const std::size_t bytes = element_bytes(weight.type);
  const Shape& shape = phase.shape;
  const unsigned first = rank % shape.column_blocks() * shape.job_columns;
  for (std::size_t column = 0; column < std::min(shape.job_columns, shape.columns - first);
       ++column) {
    for (std::size_t k = 0; k < shape.depth; ++k) {
      auto element = static_cast<std::int64_t>((first + column) * shape.depth + k);
      for (const Strides& view : views) element = view(element);
      std::memcpy(reinterpret_cast<std::byte*>(to) + (column * shape.pitch() + k) * bytes,
                  &weight.bytes[element * bytes], bytes);
    }
  }
}

}  // namespace

std::vector<unsigned> pack_images(const Fusion& fusion, const Placement& placement,
                                  const Listing& listing) {
  constexpr std::size_t kMostWords = std::size_t{1} << 30;
  std::vector<std::size_t> starts{round_up(placement.nodes.size(), 32)};
  for (const Placement::Node& node : placement.nodes)
    starts.push_back(starts.back() + node.first_memory_word() + node.memory_words);
  if (starts.back() > kMostWords) detail::refuse("a step's products may have 4 GiB of weights");
  // Every node fills all of its kept memory, so the last reads on past its image.
  std::vector<unsigned> words(starts.back() + placement.kept_words);
  std::vector<std::size_t> ends;
  for (std::size_t index = 0; index < placement.nodes.size(); ++index)
    ends.push_back((words[index] = starts[index]) + 1);

  std::set<std::size_t> packed;
  for (const Phase& phase : placement.phases) {
    for (unsigned rank = 0; rank < phase.nodes.size(); ++rank) {
      const unsigned index = phase.nodes[rank];
      const Placement::Node& node = placement.nodes[index];
      unsigned weights = 0;
      if (phase.weight) {
        weights = phase.weight_words[rank] + (phase.shape.source == Source::chip
                                                  ? node.first_chip_word()
                                                  : node.first_memory_word());
        if (packed.insert(starts[index] + weights).second)
          pack_columns(fusion, phase, rank, &words[starts[index] + weights]);
      }
      ++words[starts[index]];
      for (const unsigned word : {listing.cases[&phase - placement.phases.data()], rank, weights})
        words[ends[index]++] = word;
      for (const unsigned word : phase.places) words[ends[index]++] = word;
    }
  }
  return words;
}

std::vector<unsigned> pack_memory(const Fusion& fusion, bool state_only) {
  std::vector<unsigned> words(state_only ? fusion.state_words : fusion.memory_words);
  const auto pack = [&](const std::map<unsigned, unsigned>& places) {
    for (const auto& [id, first] : places)
      to_words(fusion[id].type, fusion[id].bytes,
               std::span(words).subspan(first, fusion[id].size()));
  };
  pack(fusion.states);
  if (!state_only) pack(fusion.constants);
  return words;
}

}  // namespace reside::graph::step
