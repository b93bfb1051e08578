// Dispatches of one pipeline in order, sent to the device in one of the probe's ways.
#pragma once

#include <array>
#include <cstring>

#include "probe/vulkan/pipelines.hpp"

namespace reside::probing::vulkan {

struct Step {
  template <class Push>
  Step(u32 blocks, const Push& arguments, u32 words_offset = 0)
      : blocks(blocks), words_offset(words_offset) {
    static_assert(sizeof(Push) <= sizeof(push));
    std::memcpy(push.data(), &arguments, sizeof(Push));
  }

  u32 blocks;
  u32 words_offset;  ///< The bytes by which Bindings::words moves for this step.
  std::array<u32, kPushWords> push{};
};

class Sequence {
 public:
  /// With `after_each`, the host waits for every step and then calls it.
  Sequence(const Pipelines& pipelines, VkPipeline pipeline, const Bindings& bindings,
           std::vector<Step> steps, Way way = Way::graph, std::function<void()> after_each = {});

  /// The seconds from the first call to the end of the last wait.
  double run(Wait wait = Wait::polling) const;

 private:
  void record(u32 index) const;

  Gpu& gpu_;
  VkPipelineLayout layout_;
  VkPipeline pipeline_;
  Owned<VkDescriptorSet> set_;
  std::vector<Step> steps_;
  Way way_;
  std::function<void()> after_each_;
  CommandBuffers buffers_;  ///< One for each step, or one for all.
  Storage counts_;          ///< Each step's blocks, for indirect dispatch.
};

}  // namespace reside::probing::vulkan
