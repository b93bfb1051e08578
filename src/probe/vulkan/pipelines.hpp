// Compiling the shaders, and giving them their buffers.
#pragma once

#include "probe/vulkan/gpu.hpp"

namespace reside::probing::vulkan {

using uint = u32;
#include "probe/vulkan/shaders/protocol.glsl"

/// The SPIR-V of shaders/NAME.comp by NAME. The build generates this.
const Shaders& built_shaders();

/// A specialization constant.
struct Special {
  auto operator<=>(const Special&) const = default;

  u32 value;
  u32 bytes = 4;
};

struct Recipe {
  auto operator<=>(const Recipe&) const = default;

  std::string shader;
  std::vector<Special> constants;  ///< By their ids, of which 0 is the threads of a block.
};

/// A shader's four buffers, as many as every device allows. Those that it doesn't use may be empty.
struct Bindings {
  Range data{};
  Range words{};  ///< Each step can move this one.
  Range mail{};
  Range sums{};
};

constexpr u32 kPushWords = 16;

struct Compiled {
  Owned<VkPipeline> pipeline;
  double seconds = 0;
  std::optional<bool> from_cache{};  ///< If the driver says.
};

class Pipelines {
 public:
  /// `replacements` take the place of built shaders.
  Pipelines(Gpu& gpu, Shaders replacements);

  Gpu& gpu() const { return gpu_; }
  VkPipelineLayout layout() const { return layout_.get(); }

  /// Compiles a recipe only once.
  VkPipeline get(const Recipe& recipe);

  Owned<VkPipelineCache> make_cache() const;
  Compiled compile(const Recipe& recipe, VkPipelineCache cache,
                   VkPipelineCreateFlags flags = 0) const;

  /// Of the machine code, in bytes or instructions as the driver counts. 0 if it doesn't say.
  u32 code_size(const Recipe& recipe) const;

  Owned<VkDescriptorSet> bind(const Bindings& bindings) const;

 private:
  Gpu& gpu_;
  Shaders shaders_;
  Storage unused_;  ///< Stands in for an empty range.
  Owned<VkDescriptorSetLayout> set_layout_;
  Owned<VkPipelineLayout> layout_;
  std::map<Recipe, Owned<VkPipeline>> made_;
};

}  // namespace reside::probing::vulkan
