// A Llama or Qwen3 as a CUDA graph, built with nvcc.
#pragma once

#include <reside/checkpoint.hpp>

#include "graph_peers.hpp"

namespace bench {

/// The `count` tokens that follow the prompt, each the likeliest. Only they are timed. The model is
/// one of model_configs.hpp.
GraphRun<reside::Token> decode_graph(const reside::Checkpoint& model,
                                     const std::vector<reside::Token>& prompt, unsigned count);

/// Of the card's memory, by its clock and its bus.
double peak_bytes_a_second();

}  // namespace bench
