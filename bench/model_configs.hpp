// The shapes of three published models, for Checkpoint::random.
#pragma once

namespace bench {

constexpr const char* kSmolLm2_135M = R"({
  "model_type": "llama", "vocab_size": 49152, "hidden_size": 576, "intermediate_size": 1536,
  "num_hidden_layers": 30, "num_attention_heads": 9, "num_key_value_heads": 3,
  "max_position_embeddings": 8192, "rms_norm_eps": 1e-5, "rope_theta": 100000,
  "tie_word_embeddings": true, "dtype": "bfloat16"})";

constexpr const char* kQwen3_600M = R"({
  "model_type": "qwen3", "vocab_size": 151936, "hidden_size": 1024, "intermediate_size": 3072,
  "num_hidden_layers": 28, "num_attention_heads": 16, "num_key_value_heads": 8, "head_dim": 128,
  "max_position_embeddings": 40960, "rms_norm_eps": 1e-6, "rope_theta": 1000000,
  "tie_word_embeddings": true, "dtype": "bfloat16"})";

constexpr const char* kLlama32_1B = R"({
  "model_type": "llama", "vocab_size": 128256, "hidden_size": 2048, "intermediate_size": 8192,
  "num_hidden_layers": 16, "num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 64,
  "max_position_embeddings": 131072, "rms_norm_eps": 1e-5, "rope_theta": 500000,
  "rope_scaling": {"rope_type": "llama3", "factor": 32, "low_freq_factor": 1,
                   "high_freq_factor": 4, "original_max_position_embeddings": 8192},
  "tie_word_embeddings": true, "dtype": "bfloat16"})";

}  // namespace bench
