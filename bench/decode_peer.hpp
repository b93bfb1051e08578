// A Llama or Qwen3 as a CUDA graph, built with nvcc.
#pragma once

#include <functional>
#include <string>

#include "graph_peers.hpp"

namespace bench {

/// One of model_configs.hpp.
struct PeerModel {
  std::size_t width, layers, key_heads, head_width, vocabulary;
  bool normed_heads;
  float epsilon;
  std::vector<float> frequencies;
  std::function<std::vector<std::uint16_t>(const std::string& name)> weight;  ///< The bits of bf16.
};

/// The `count` tokens that follow the prompt, each the likeliest. Only they are timed.
GraphRun<unsigned> decode_graph(const PeerModel& model, const std::vector<unsigned>& prompt,
                                unsigned count);

/// Of the card's memory, by its clock and its bus.
double peak_bytes_a_second();

}  // namespace bench
