#include "probe/vulkan/sequence.hpp"

#include <chrono>

namespace reside::probing::vulkan {

Sequence::Sequence(const Pipelines& pipelines, VkPipeline pipeline, const Bindings& bindings,
                   std::vector<Step> steps, Way way, std::function<void()> after_each)
    : gpu_(pipelines.gpu()),
      layout_(pipelines.layout()),
      pipeline_(pipeline),
      set_(pipelines.bind(bindings)),
      steps_(std::move(steps)),
      way_(way),
      after_each_(std::move(after_each)),
      buffers_(gpu_.command_buffers(way == Way::stream || after_each_ ? steps_.size() : 1)) {
  if (way == Way::graph_indirect) {
    std::vector<u32> counts;
    for (const Step& step : steps_) counts.insert(counts.end(), {step.blocks, 1, 1});
    counts_ = gpu_.allocate(4 * counts.size());
    gpu_.upload(counts, counts_.whole());
  }
  for (u32 i = 0; way != Way::stream && i < buffers_.all.size(); ++i) record(i);
}

double Sequence::run(Wait wait) const {
  if (way_ == Way::stream) gpu_.rewind(buffers_);
  const auto start = std::chrono::steady_clock::now();
  for (u32 i = 0; i < buffers_.all.size(); ++i) {
    if (way_ == Way::stream) record(i);
    gpu_.submit(buffers_.all[i], after_each_ || i + 1 == buffers_.all.size() ? wait : Wait::no);
    if (after_each_) after_each_();
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

void Sequence::record(u32 index) const {
  const Api& api = gpu_.api();
  VkCommandBuffer commands = buffers_.all[index];
  VkDescriptorSet set = set_.get();
  const bool indirect = way_ == Way::graph_indirect;
  const u32 end = buffers_.all.size() == 1 ? steps_.size() : index + 1;
  gpu_.begin(commands);
  api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
  for (u32 i = index; i < end; ++i) {
    const Step& step = steps_[i];
    if (way_ != Way::graph_no_barriers || i == 0)
      gpu_.barrier(commands, indirect ? Before::indirect_dispatch : Before::dispatch);
    api.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set, 1,
                                &step.words_offset);
    api.vkCmdPushConstants(commands, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(step.push),
                           step.push.data());
    if (indirect) {
      api.vkCmdDispatchIndirect(commands, counts_.buffer.get(),
                                i * sizeof(VkDispatchIndirectCommand));
    } else {
      api.vkCmdDispatch(commands, step.blocks, 1, 1);
    }
  }
  if (after_each_) gpu_.barrier(commands, Before::host);
  gpu_.end(commands);
}

}  // namespace reside::probing::vulkan
