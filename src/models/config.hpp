// The parts of config.json and generation_config.json that families share.
#pragma once

#include <reside/checkpoint.hpp>

#include "models/settings.hpp"

namespace reside::models {

using Activation = graph::Tensor (*)(const graph::Tensor&);

Activation activation(Settings& config, const std::string& key, const std::string& fallback);

std::size_t layer_count(Settings& config, const std::string& key);

/// For heads of `info.head_width`, with the same bits on any host.
std::vector<float> rotary_frequencies(Settings& config, const ModelInfo& info);

/// Fills in `stop` and `unapplied`, from either file.
void read_generation(Settings& settings, ModelInfo& info);

/// Accepts the keys that any model's config may have, if they leave the logits as they are.
void accept_common_keys(Settings& config);

}  // namespace reside::models
