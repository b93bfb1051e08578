#include <algorithm>

#include "models/families.hpp"
#include "support/text.hpp"

namespace reside {
namespace models {
namespace {

struct Family {
  std::string_view model_type;
  std::string_view with_head;  ///< Its classes in transformers.
  std::string_view without_head;
  Description (*describe)(Settings&, ModelInfo);
};

constexpr Family kFamilies[] = {{"llama", "LlamaForCausalLM", "LlamaModel", describe_llama},
                                {"qwen2", "Qwen2ForCausalLM", "Qwen2Model", describe_llama},
                                {"qwen3", "Qwen3ForCausalLM", "Qwen3Model", describe_llama},
                                {"gpt2", "GPT2LMHeadModel", "GPT2Model", describe_gpt2}};

const Family& family_of(Settings& config) {
  const auto classes = config.items("architectures");
  const std::string model_type = config.text("model_type");
  const Family* family = std::ranges::find(kFamilies, model_type, &Family::model_type);
  if (family == std::end(kFamilies))
    config.refuse("model_type",
                  fmt::format("{} is not implemented. Reside runs llama, qwen2, qwen3 and gpt2",
                              classes.empty() ? "that" : brief(*classes.front())));
  for (const Json* name : classes) {
    if (*name != family->with_head && *name != family->without_head)
      config.refuse("architectures", fmt::format("its {} is not implemented. Reside runs {}",
                                                 brief(*name), family->with_head));
  }
  return *family;
}

Description describe(Settings& config, std::optional<Settings> generation) {
  const Family& family = family_of(config);
  accept_common_keys(config);
  ModelInfo info;
  info.family = family.model_type;
  info.vocabulary = config.size("vocab_size");
  read_generation(config, info);
  if (generation) read_generation(*generation, info);
  Description description = family.describe(config, std::move(info));
  config.finish();
  return description;
}

Scalar dtype_of(Settings& config) {
  const std::string key = config.value("dtype").is_null() ? "torch_dtype" : "dtype";
  const std::string name = config.text(key, "bfloat16");
  if (name == "bfloat16") return Scalar::bf16;
  if (name == "float16") return Scalar::f16;
  if (name == "float32") return Scalar::f32;
  config.refuse(key, "only bfloat16, float16 and float32 are implemented");
}

}  // namespace
}  // namespace models

Checkpoint Checkpoint::open(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  if (std::error_code ignored; !fs::is_directory(folder, ignored))
    detail::refuse("{} is not a folder. A model is a folder with config.json and its safetensors",
                   folder.string());
  models::Settings config = models::Settings::read(folder / "config.json");
  std::optional<models::Settings> generation;
  if (const fs::path file = folder / "generation_config.json"; fs::exists(fs::symlink_status(file)))
    generation = models::Settings::read(file);
  const models::Description description = models::describe(config, std::move(generation));
  const auto tensors = models::stored_tensors(folder);
  models::Parts parts(*tensors);
  return description(parts);
}

Checkpoint Checkpoint::random(std::string_view config, std::uint64_t seed) {
  models::Settings settings(config, "the config");
  const models::Description description = models::describe(settings, {});
  const auto tensors = models::random_tensors(models::dtype_of(settings), seed);
  models::Parts parts(*tensors);
  return description(parts);
}

}  // namespace reside
