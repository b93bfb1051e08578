#include "probe/vulkan/pipelines.hpp"

#include <array>
#include <bit>
#include <chrono>

#include "support/text.hpp"

namespace reside::probing::vulkan {
namespace {

constexpr std::array kBindingTypes{
    VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER_DYNAMIC,
    VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER};

/// Each driver has its own names for its statistics.
bool is_code_size(const VkPipelineExecutableStatisticKHR& statistic) {
  const std::string name = detail::lower_case(statistic.name);
  return statistic.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR &&
         (name == "binary size" || name == "code size" || name == "instruction count" ||
          name == "instructions");
}

}  // namespace

Pipelines::Pipelines(Gpu& gpu, Shaders replacements)
    : gpu_(gpu), shaders_(std::move(replacements)), unused_(gpu.allocate(kAlignment)) {
  shaders_.insert(built_shaders().begin(), built_shaders().end());
  const Api& api = gpu.api();
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (u32 i = 0; i < kBindingTypes.size(); ++i)
    bindings.push_back({i, kBindingTypes[i], 1, VK_SHADER_STAGE_COMPUTE_BIT, nullptr});
  auto set =
      blank<VkDescriptorSetLayoutCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO);
  set.bindingCount = bindings.size();
  set.pBindings = bindings.data();
  set_layout_ = gpu.make(api.vkCreateDescriptorSetLayout, api.vkDestroyDescriptorSetLayout, set,
                         "lay out the bindings");

  VkDescriptorSetLayout set_layout = set_layout_.get();
  const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0, 4 * kPushWords};
  auto info = blank<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  info.setLayoutCount = 1;
  info.pSetLayouts = &set_layout;
  info.pushConstantRangeCount = 1;
  info.pPushConstantRanges = &push;
  layout_ =
      gpu.make(api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout, info, "lay out a pipeline");
}

VkPipeline Pipelines::get(const Recipe& recipe) {
  Owned<VkPipeline>& pipeline = made_[recipe];
  if (!pipeline) pipeline = compile(recipe, nullptr).pipeline;
  return pipeline.get();
}

Owned<VkPipelineCache> Pipelines::make_cache() const {
  return gpu_.make(gpu_.api().vkCreatePipelineCache, gpu_.api().vkDestroyPipelineCache,
                   blank<VkPipelineCacheCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO),
                   "make a pipeline cache");
}

Compiled Pipelines::compile(const Recipe& recipe, VkPipelineCache cache,
                            VkPipelineCreateFlags flags) const {
  const Api& api = gpu_.api();
  const std::vector<u32>& code = shaders_.at(recipe.shader);
  auto source = blank<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  source.codeSize = 4 * code.size();
  source.pCode = code.data();
  const auto shader =
      gpu_.make(api.vkCreateShaderModule, api.vkDestroyShaderModule, source, "load a shader");

  static_assert(std::endian::native == std::endian::little, "a short is the start of its word");
  std::vector<VkSpecializationMapEntry> entries;
  std::vector<u32> values;
  for (u32 id = 0; id < recipe.constants.size(); ++id) {
    entries.push_back({id, 4 * id, recipe.constants[id].bytes});
    values.push_back(recipe.constants[id].value);
  }
  const VkSpecializationInfo constants{static_cast<u32>(entries.size()), entries.data(),
                                       4 * values.size(), values.data()};
  VkPipelineCreationFeedbackEXT whole{};
  VkPipelineCreationFeedbackEXT stage{};
  const VkPipelineCreationFeedbackCreateInfoEXT feedback{
      VK_STRUCTURE_TYPE_PIPELINE_CREATION_FEEDBACK_CREATE_INFO_EXT, nullptr, &whole, 1, &stage};

  auto info = blank<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  if (gpu_.adapter().has(VK_EXT_PIPELINE_CREATION_FEEDBACK_EXTENSION_NAME)) info.pNext = &feedback;
  info.flags = flags;
  info.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  info.stage.module = shader.get();
  info.stage.pName = "main";
  info.stage.pSpecializationInfo = &constants;
  info.layout = layout();
  VkPipeline pipeline = nullptr;
  const auto start = std::chrono::steady_clock::now();
  require(api.vkCreateComputePipelines(gpu_.handle(), cache, 1, &info, nullptr, &pipeline),
          "compile a shader");
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  Compiled compiled{gpu_.own(pipeline, api.vkDestroyPipeline), taken.count()};
  if ((whole.flags & VK_PIPELINE_CREATION_FEEDBACK_VALID_BIT_EXT) != 0) {
    compiled.from_cache =
        (whole.flags & VK_PIPELINE_CREATION_FEEDBACK_APPLICATION_PIPELINE_CACHE_HIT_BIT_EXT) != 0;
  }
  return compiled;
}

u32 Pipelines::code_size(const Recipe& recipe) const {
  if (!gpu_.adapter().has(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME)) return 0;
  const Api& api = gpu_.api();
  const Compiled compiled = compile(recipe, nullptr, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR);
  auto pipeline = blank<VkPipelineInfoKHR>(VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR);
  pipeline.pipeline = compiled.pipeline.get();
  u32 executables = 0;
  require(api.vkGetPipelineExecutablePropertiesKHR(gpu_.handle(), &pipeline, &executables, nullptr),
          "describe a pipeline");
  if (executables == 0) return 0;
  auto first = blank<VkPipelineExecutableInfoKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR);
  first.pipeline = pipeline.pipeline;
  const auto statistics = enumerate(
      [&](u32* count, auto items) {
        require(api.vkGetPipelineExecutableStatisticsKHR(gpu_.handle(), &first, count, items),
                "describe a pipeline");
      },
      blank<VkPipelineExecutableStatisticKHR>(VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR));
  const auto size = std::ranges::find_if(statistics, is_code_size);
  return size == statistics.end() ? 0 : size->value.u64;
}

Owned<VkDescriptorSet> Pipelines::bind(const Bindings& bindings) const {
  const Api& api = gpu_.api();
  std::vector<VkDescriptorPoolSize> sizes;
  for (const VkDescriptorType type : kBindingTypes) sizes.push_back({type, 1});
  auto room = blank<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
  room.maxSets = 1;
  room.poolSizeCount = sizes.size();
  room.pPoolSizes = sizes.data();
  const auto pool = gpu_.make(api.vkCreateDescriptorPool, api.vkDestroyDescriptorPool, room,
                              "make a descriptor pool");
  VkDescriptorSetLayout set_layout = set_layout_.get();
  auto info = blank<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
  info.descriptorPool = pool.get();
  info.descriptorSetCount = 1;
  info.pSetLayouts = &set_layout;
  VkDescriptorSet set = nullptr;
  require(api.vkAllocateDescriptorSets(gpu_.handle(), &info, &set), "make a descriptor set");

  const std::array ranges{bindings.data, bindings.words, bindings.mail, bindings.sums};
  for (u32 i = 0; i < ranges.size(); ++i) {
    const Range range = ranges[i].range != 0 ? ranges[i] : unused_.whole();
    auto write = blank<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
    write.dstSet = set;
    write.dstBinding = i;
    write.descriptorCount = 1;
    write.descriptorType = kBindingTypes[i];
    write.pBufferInfo = &range;
    api.vkUpdateDescriptorSets(gpu_.handle(), 1, &write, 0, nullptr);
  }
  return {pool, set};
}

}  // namespace reside::probing::vulkan
