// A language model as Hugging Face stores it, described on the graph library.
// docs/reference/language-models.md is the reference.
#pragma once

#include <filesystem>
#include <reside/decoder.hpp>

namespace reside {

using graph::Token;

struct ModelInfo {
  std::string family;  ///< "llama", "qwen2", "qwen3" or "gpt2".
  std::size_t vocabulary = 0;
  std::size_t context = 0;  ///< The most tokens in a sequence.
  std::size_t layers = 0;
  std::size_t width = 0;
  std::size_t inner_width = 0;  ///< Of the feed-forward part.
  std::size_t heads = 0;
  std::size_t key_heads = 0;
  std::size_t head_width = 0;
  float epsilon = 0;
  bool tied = false;               ///< Whether the embedding's table is also the head.
  std::vector<float> frequencies;  ///< For graph::rotary. GPT-2 has none.
  std::vector<Token> stop;

  /// Settings for drawing tokens that the checkpoint suggests and that `generate` doesn't have,
  /// such as "repetition_penalty".
  std::vector<std::string> unapplied;
};

/// It holds no weights: they are read, or made, when a device needs them.
struct Checkpoint {
  /// A folder with config.json and safetensors files. Throws Error, naming it, for any setting or
  /// tensor that isn't implemented, and for a file that is missing, cut or inconsistent.
  static Checkpoint open(const std::filesystem::path& folder);

  /// The model that this text of a config.json describes, with weights of its dtype (by default
  /// bf16) from a seed. They are the same on any host, and keep the logits' variance near 1.
  static Checkpoint random(std::string_view config, std::uint64_t seed = 0);

  ModelInfo info;

  /// Named and laid out as transformers saves them, such as "model.layers.0.mlp.up_proj.weight".
  /// A tied head is not among them.
  std::map<std::string, graph::Weight> weights;

  graph::Tensor logits;
};

}  // namespace reside
