// The architectures. Each reads all its settings, and gives a description that needs only tensors.
#pragma once

#include "models/config.hpp"
#include "models/parts.hpp"

namespace reside::models {

using Description = std::function<Checkpoint(Parts&)>;

/// Also Qwen2 and Qwen3. `info` has what all families share.
Description describe_llama(Settings& config, ModelInfo info);
Description describe_gpt2(Settings& config, ModelInfo info);

}  // namespace reside::models
