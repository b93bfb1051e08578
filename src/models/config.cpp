#include "models/config.hpp"

#include <algorithm>

namespace reside::models {

Activation activation(Settings& config, const std::string& key, const std::string& fallback) {
  const std::string name = config.text(key, fallback);
  if (name == "silu" || name == "swish") return graph::silu;
  if (name == "gelu") return graph::gelu;
  if (name == "gelu_new" || name == "gelu_fast" || name == "gelu_pytorch_tanh")
    return graph::gelu_tanh;
  if (name == "relu") return graph::relu;
  config.refuse(key, "only silu, gelu, gelu_new and relu are implemented");
}

std::size_t layer_count(Settings& config, const std::string& key) {
  if (config.size(key) > 1024) config.refuse(key, "the most is 1024");
  return config.size(key);
}

void read_generation(Settings& settings, ModelInfo& info) {
  const auto ends = settings.items("eos_token_id");
  if (!ends.empty()) info.stop.clear();
  for (const Json* token : ends) {
    if (!token->is_number_integer())
      settings.refuse("eos_token_id", "it must be a token's id, or a list of them");
    // A model with a small vocabulary often keeps its family's default, which it can never draw.
    if (token->get<std::size_t>() < info.vocabulary) info.stop.push_back(token->get<Token>());
  }

  // Each with the value at which it does nothing.
  static const Json kSuggestions = Json::parse(R"({
    "bad_words_ids": [], "begin_suppress_tokens": [], "dola_layers": null, "epsilon_cutoff": 0,
    "encoder_no_repeat_ngram_size": 0, "encoder_repetition_penalty": 1, "eta_cutoff": 0,
    "exponential_decay_length_penalty": null, "force_words_ids": [], "forced_bos_token_id": null,
    "forced_eos_token_id": null, "guidance_scale": 1, "min_length": 0, "min_new_tokens": 0,
    "min_p": 0, "no_repeat_ngram_size": 0, "num_beams": 1, "penalty_alpha": 0,
    "repetition_penalty": 1, "sequence_bias": [], "stop_strings": [], "suppress_tokens": [],
    "token_healing": false, "top_h": null, "typical_p": 1, "watermarking_config": null})");
  for (const auto& [key, idle] : kSuggestions.items()) {
    const Json& given = settings.value(key);
    if (!given.is_null() && given != idle && std::ranges::count(info.unapplied, key) == 0)
      info.unapplied.push_back(key);
  }
}

void accept_common_keys(Settings& config) {
  config.require("quantization_config", nullptr);
  config.require("add_cross_attention", false);
  config.require("is_causal", true);
  config.require("is_encoder_decoder", false);
  config.require("pruned_heads", Json::object());
  config.ignore(
      // Where it came from, and what other tools note. Each tensor states its own dtype.
      "_commit_hash _name_or_path dtype name_or_path torch_dtype transformers.js_config "
      "transformers_version unsloth_fixed unsloth_version "
      // How transformers would run or train it.
      "_attn_implementation _attn_implementation_autoset _flash_attn_2_enabled "
      "attn_implementation cache_implementation chunk_size_feed_forward gradient_checkpointing "
      "initializer_range is_decoder output_attentions output_hidden_states output_past "
      "return_dict tf_legacy_loss tie_encoder_decoder torchscript use_bfloat16 use_cache "
      // Other heads and the tokenizer.
      "_num_labels bos_token_id decoder_start_token_id finetuning_task id2label label2id "
      "num_labels pad_token_id prefix problem_type sep_token_id task_specific_params "
      "tokenizer_class unk_token_id "
      // What each call of `generate` states.
      "diversity_penalty do_sample early_stopping length_penalty max_length max_new_tokens "
      "num_beam_groups num_return_sequences output_scores remove_invalid_values "
      "return_dict_in_generate temperature top_k top_p");
}

}  // namespace reside::models
