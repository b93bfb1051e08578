// GPT-2.
#include <cmath>

#include "models/families.hpp"

namespace reside::models {
namespace {

struct Gpt2 : ModelInfo {
  Tensor attend(Parts& parts, const std::string& name, const Tensor& x, std::size_t layer) const {
    const std::vector<Tensor> qkv = parts.conv1d(name + "c_attn", x, width, 3);
    parts.skip(name + "bias");
    parts.skip(name + "masked_bias");
    float scale = scale_by_width ? 1 / std::sqrt(static_cast<float>(head_width)) : 1;
    if (scale_by_layer) scale /= static_cast<float>(layer + 1);
    return parts.conv1d(name + "c_proj", attention(qkv[0], qkv[1], qkv[2], head_width, scale),
                        width)[0];
  }

  Tensor feed_forward(Parts& parts, const std::string& name, const Tensor& x) const {
    const Tensor inner = activation(parts.conv1d(name + "c_fc", x, inner_width)[0]);
    return parts.conv1d(name + "c_proj", inner, width)[0];
  }

  Checkpoint operator()(Parts& parts) const {
    using Index = graph::Graph::Index;
    const auto norm = [&](const std::string& name, const Tensor& x) {
      return parts.layer_norm(name, x, epsilon);
    };
    Tensor x = parts.embedding("transformer.wte", vocabulary, width, Index::token);
    x = x + parts.embedding("transformer.wpe", context, width, Index::position);
    for (std::size_t layer = 0; layer < layers; ++layer) {
      const std::string name = "transformer.h." + std::to_string(layer) + ".";
      x = x + attend(parts, name + "attn.", norm(name + "ln_1", x), layer);
      x = x + feed_forward(parts, name + "mlp.", norm(name + "ln_2", x));
    }
    return parts.finish(norm("transformer.ln_f", x), "transformer.wte", *this);
  }

  Activation activation = nullptr;
  bool scale_by_width = true;
  bool scale_by_layer = false;
};

}  // namespace

// The defaults are those of transformers.
Description describe_gpt2(Settings& config, ModelInfo info) {
  Gpt2 model{std::move(info)};
  model.context = config.size("n_positions", 1024);
  model.layers = layer_count(config, "n_layer");
  model.width = config.size("n_embd");
  model.inner_width = config.size("n_inner", 4 * model.width);
  model.heads = model.key_heads = config.size("n_head");
  if (model.width % model.heads != 0) config.refuse("n_head", "it must divide \"n_embd\"");
  model.head_width = model.width / model.heads;
  model.epsilon = static_cast<float>(config.number("layer_norm_epsilon", 1e-5));
  model.tied = config.flag("tie_word_embeddings", true);
  model.activation = activation(config, "activation_function", "gelu_new");
  model.scale_by_width = config.flag("scale_attn_weights", true);
  model.scale_by_layer = config.flag("scale_attn_by_inverse_layer_idx", false);

  config.require("n_special", 0);
  config.ignore(
      "attn_pdrop embd_pdrop n_ctx predict_special_tokens reorder_and_upcast_attn resid_pdrop "
      "summary_activation summary_first_dropout summary_proj_to_labels summary_type "
      "summary_use_proj");
  return model;
}

}  // namespace reside::models
