// Llama. Qwen2 adds biases to its queries, keys and values, and Qwen3 a norm to each head.
#include <cmath>

#include "models/families.hpp"

namespace reside::models {
namespace {

struct Llama : ModelInfo {
  Tensor attend(Parts& parts, const std::string& name, const Tensor& x) const {
    Tensor query = parts.linear(name + "q_proj", x, heads * head_width, input_bias);
    Tensor key = parts.linear(name + "k_proj", x, key_heads * head_width, input_bias);
    const Tensor value = parts.linear(name + "v_proj", x, key_heads * head_width, input_bias);
    if (family == "qwen3") {
      query = parts.rms_norm(name + "q_norm", query, head_width, epsilon);
      key = parts.rms_norm(name + "k_norm", key, head_width, epsilon);
    }
    parts.skip(name + "rotary_emb.inv_freq");
    query = rotary(query, frequencies);
    key = rotary(key, frequencies);
    const float scale = 1 / std::sqrt(static_cast<float>(head_width));
    return parts.linear(name + "o_proj", attention(query, key, value, head_width, scale), width,
                        output_bias);
  }

  Tensor feed_forward(Parts& parts, const std::string& name, const Tensor& x) const {
    const Tensor gate = activation(parts.linear(name + "gate_proj", x, inner_width, mlp_bias));
    const Tensor up = parts.linear(name + "up_proj", x, inner_width, mlp_bias);
    return parts.linear(name + "down_proj", gate * up, width, mlp_bias);
  }

  Checkpoint operator()(Parts& parts) const {
    const auto norm = [&](const std::string& name, const Tensor& x) {
      return parts.rms_norm(name, x, width, epsilon);
    };
    Tensor x = parts.embedding("model.embed_tokens", vocabulary, width, graph::Graph::Index::token);
    for (std::size_t layer = 0; layer < layers; ++layer) {
      const std::string name = "model.layers." + std::to_string(layer) + ".";
      x = x + attend(parts, name + "self_attn.", norm(name + "input_layernorm", x));
      x = x + feed_forward(parts, name + "mlp.", norm(name + "post_attention_layernorm", x));
    }
    parts.skip("model.rotary_emb.inv_freq");
    return parts.finish(norm("model.norm", x), "model.embed_tokens", *this);
  }

  Activation activation = nullptr;
  bool input_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
};

/// Qwen's configs name a window that is mostly not in use.
void refuse_sliding_windows(Settings& config, const ModelInfo& info) {
  const auto kinds = config.items("layer_types");
  for (const Json* kind : kinds) {
    if (*kind != "full_attention")
      config.refuse("layer_types", "its " + brief(*kind) + " is not implemented");
  }
  if (!kinds.empty() && kinds.size() != info.layers)
    config.refuse("layer_types", "its length is not \"num_hidden_layers\"");
  if (info.family == "llama") return;

  config.ignore("sliding_window max_window_layers");
  if (!config.flag("use_sliding_window", false) || !kinds.empty()) return;
  const Json& whole_layers = config.value("max_window_layers");
  if (!config.is_null("sliding_window") &&
      (whole_layers.is_number() ? whole_layers.get<double>() : 28) < info.layers)
    config.refuse("use_sliding_window", "sliding windows are not implemented");
}

}  // namespace

// The defaults are those of transformers.
Description describe_llama(Settings& config, ModelInfo info) {
  Llama model{std::move(info)};
  const bool is_llama = model.family == "llama";
  model.context = config.size("max_position_embeddings", is_llama ? 2048 : 32768);
  model.layers = layer_count(config, "num_hidden_layers");
  model.width = config.size("hidden_size");
  model.inner_width = config.size("intermediate_size");
  model.heads = config.size("num_attention_heads");
  model.key_heads = config.size("num_key_value_heads", model.heads);
  if (model.heads % model.key_heads != 0)
    config.refuse("num_key_value_heads", "it must divide \"num_attention_heads\"");
  model.head_width =
      config.size("head_dim", model.family == "qwen3" ? 128 : model.width / model.heads);
  if (model.head_width % 2 != 0 || model.head_width == 0 || model.head_width > 4096)
    config.refuse("head_dim", "a head's width must be even, and from 2 to 4096");
  model.epsilon = static_cast<float>(config.number("rms_norm_eps", 1e-6));
  model.tied = config.flag("tie_word_embeddings", false);
  model.frequencies = rotary_frequencies(config, model);
  model.activation = activation(config, "hidden_act", "silu");

  // Qwen2 has its biases whatever this says.
  const bool attention_bias = config.flag("attention_bias", false);
  model.input_bias = attention_bias || model.family == "qwen2";
  model.output_bias = attention_bias && model.family != "qwen2";
  if (is_llama) {
    model.mlp_bias = config.flag("mlp_bias", false);
  } else {
    config.require("mlp_bias", false);
  }

  refuse_sliding_windows(config, model);
  config.require("rope_interleaved", false);
  config.require("use_mrope", false);
  config.ignore("attention_dropout is_llama_config max_sequence_length pretraining_tp");
  return model;
}

}  // namespace reside::models
