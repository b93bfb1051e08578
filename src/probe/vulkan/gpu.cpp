#include "probe/vulkan/gpu.hpp"

#include <chrono>
#include <tuple>

#include "support/text.hpp"

namespace reside::probing::vulkan {
namespace {

constexpr u64 kStagingBytes = 1 << 20;
constexpr u64 kDeadlineSeconds = 60;

/// Drivers list the types in the order in which they prefer them.
std::optional<u32> memory_type(const Adapter& adapter, u32 allowed, VkMemoryPropertyFlags wanted) {
  for (u32 type = 0; type < adapter.memory.memoryTypeCount; ++type) {
    if ((allowed >> type & 1) != 0 &&
        (adapter.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
      return type;
  }
  return std::nullopt;
}

}  // namespace

Range Storage::part(u64 first, u64 count) const {
  if (first + count > bytes)
    detail::refuse("it needs a buffer of {} bytes, and the probe's has {}", first + count, bytes);
  return {buffer.get(), first, count};
}

Gpu::Gpu(const std::string& id) : adapter_(find_adapter(api_, id)) {
  open_device();
  api_.vkGetDeviceQueue(handle(), adapter_.queue_family, 0, &queue_);
  fence_ = make(api_.vkCreateFence, api_.vkDestroyFence,
                blank<VkFenceCreateInfo>(VK_STRUCTURE_TYPE_FENCE_CREATE_INFO), "make a fence");
  chores_ = command_buffers(1);
  staging_ = allocate(kStagingBytes, true);
}

void Gpu::open_device() {
  const float priority = 1;
  auto queue = blank<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue.queueFamilyIndex = adapter_.queue_family;
  queue.queueCount = 1;
  queue.pQueuePriorities = &priority;

  // Nothing is required. A device that has the portability subset must have it enabled.
  std::vector<const char*> extensions{Adapter::kPortabilitySubset,
                                      VK_EXT_PIPELINE_CREATION_FEEDBACK_EXTENSION_NAME,
                                      VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME};
  std::erase_if(extensions, [&](const char* name) { return !adapter_.has(name); });
  VkPhysicalDeviceFeatures features{};
  features.shaderInt16 = adapter_.has_shorts ? VK_TRUE : VK_FALSE;
  auto statistics = blank<VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR);
  statistics.pipelineExecutableInfo = VK_TRUE;

  auto info = blank<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  if (adapter_.has(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME)) info.pNext = &statistics;
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue;
  info.enabledExtensionCount = extensions.size();
  info.ppEnabledExtensionNames = extensions.data();
  info.pEnabledFeatures = &features;
  VkDevice device = nullptr;
  require(api_.vkCreateDevice(adapter_.handle, &info, nullptr, &device), "open the device");
  device_ = {device, [this](VkDevice old) {
               if (!abandoned_) return api_.vkDestroyDevice(old, nullptr);
               std::ignore =
                   new Owned<VkInstance>(api_.instance);  // Its driver must stay loaded too.
             }};
}

Storage Gpu::allocate(u64 bytes, bool on_host) const {
  auto info = blank<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  info.size = bytes;
  info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |
               VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  Storage storage{
      {}, make(api_.vkCreateBuffer, api_.vkDestroyBuffer, info, "make a buffer"), bytes};
  VkMemoryRequirements needs{};
  api_.vkGetBufferMemoryRequirements(handle(), storage.buffer.get(), &needs);

  // Vulkan promises a buffer a type of either kind, though not that the host's is cached.
  const VkMemoryPropertyFlags kind =
      on_host ? VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
              : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  auto type = memory_type(adapter_, needs.memoryTypeBits,
                          on_host ? kind | VK_MEMORY_PROPERTY_HOST_CACHED_BIT : kind);
  if (!type) type = memory_type(adapter_, needs.memoryTypeBits, kind);
  if (!type) throw Failure("the Vulkan driver has no type of memory for a buffer");
  auto request = blank<VkMemoryAllocateInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO);
  request.allocationSize = needs.size;
  request.memoryTypeIndex = *type;
  storage.memory = make(api_.vkAllocateMemory, api_.vkFreeMemory, request, "allocate a buffer");
  require(api_.vkBindBufferMemory(handle(), storage.buffer.get(), storage.memory.get(), 0),
          "give a buffer its memory");
  if (on_host) {
    void* address = nullptr;
    require(api_.vkMapMemory(handle(), storage.memory.get(), 0, bytes, 0, &address), "map memory");
    storage.mapped = static_cast<u32*>(address);
  }
  return storage;
}

void Gpu::clear(const Range& range) {
  run_alone([&](VkCommandBuffer commands) {
    api_.vkCmdFillBuffer(commands, range.buffer, range.offset, range.range, 0);
  });
}

void Gpu::copy(const Range& from, const Range& to) {
  if (from.range == 0) return;
  run_alone([&](VkCommandBuffer commands) {
    const VkBufferCopy region{from.offset, to.offset, from.range};
    api_.vkCmdCopyBuffer(commands, from.buffer, to.buffer, 1, &region);
  });
}

void Gpu::upload(std::span<const u32> words, const Range& to) {
  for (u64 done = 0; done < words.size_bytes(); done += kStagingBytes) {
    const u64 bytes = std::min(kStagingBytes, words.size_bytes() - done);
    std::ranges::copy(words.subspan(done / 4, bytes / 4), staging_.mapped);
    copy(staging_.part(0, bytes), {to.buffer, to.offset + done, bytes});
  }
}

std::vector<u32> Gpu::download(const Range& from) {
  std::vector<u32> words;
  for (u64 done = 0; done < from.range; done += kStagingBytes) {
    const u64 bytes = std::min(kStagingBytes, from.range - done);
    copy({from.buffer, from.offset + done, bytes}, staging_.whole());
    words.insert(words.end(), staging_.mapped, staging_.mapped + bytes / 4);
  }
  return words;
}

CommandBuffers Gpu::command_buffers(u32 count) const {
  auto pool = blank<VkCommandPoolCreateInfo>(VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO);
  pool.queueFamilyIndex = adapter_.queue_family;
  CommandBuffers buffers{
      make(api_.vkCreateCommandPool, api_.vkDestroyCommandPool, pool, "make a command pool"),
      std::vector<VkCommandBuffer>(count)};
  auto info = blank<VkCommandBufferAllocateInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO);
  info.commandPool = buffers.pool.get();
  info.commandBufferCount = count;
  require(api_.vkAllocateCommandBuffers(handle(), &info, buffers.all.data()),
          "make command buffers");
  return buffers;
}

void Gpu::rewind(const CommandBuffers& buffers) const {
  if (abandoned_) throw Failure("the device failed in an earlier row");
  require(api_.vkResetCommandPool(handle(), buffers.pool.get(), 0), "reset command buffers");
}

void Gpu::begin(VkCommandBuffer commands) const {
  const auto info = blank<VkCommandBufferBeginInfo>(VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO);
  require(api_.vkBeginCommandBuffer(commands, &info), "begin a command buffer");
}

void Gpu::barrier(VkCommandBuffer commands, Before what) const {
  VkPipelineStageFlags from = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  VkPipelineStageFlags to = from;
  auto memory = blank<VkMemoryBarrier>(VK_STRUCTURE_TYPE_MEMORY_BARRIER);
  memory.srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT;
  memory.dstAccessMask = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT;
  if (what == Before::indirect_dispatch) {
    to |= VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
    memory.dstAccessMask |= VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
  } else if (what == Before::host) {
    to = VK_PIPELINE_STAGE_HOST_BIT;
    memory.dstAccessMask = VK_ACCESS_HOST_READ_BIT;
  } else if (what == Before::anything) {
    from = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    to = from | VK_PIPELINE_STAGE_HOST_BIT;
    memory.srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT;
    memory.dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT;
  }
  api_.vkCmdPipelineBarrier(commands, from, to, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Gpu::end(VkCommandBuffer commands) const {
  require(api_.vkEndCommandBuffer(commands), "record a command buffer");
}

void Gpu::submit(VkCommandBuffer commands, Wait wait) {
  if (abandoned_) throw Failure("the device failed in an earlier row");
  abandoned_ = true;  // Unless this gets to its end.
  auto info = blank<VkSubmitInfo>(VK_STRUCTURE_TYPE_SUBMIT_INFO);
  info.commandBufferCount = 1;
  info.pCommandBuffers = &commands;
  require(api_.vkQueueSubmit(queue_, 1, &info, wait == Wait::no ? nullptr : fence_.get()),
          "submit work");
  if (wait != Wait::no) await_fence(wait);
  abandoned_ = false;
}

void Gpu::await_fence(Wait wait) const {
  using Clock = std::chrono::steady_clock;
  VkFence fence = fence_.get();
  VkResult result = VK_TIMEOUT;
  // A device that is the CPU needs the core that polling would take.
  if (wait == Wait::polling && !adapter_.is_cpu()) {
    const auto end = Clock::now() + std::chrono::milliseconds(100);
    while (result == VK_TIMEOUT && Clock::now() < end)
      result = api_.vkWaitForFences(handle(), 1, &fence, VK_TRUE, 0);
  }
  if (result == VK_TIMEOUT)
    result = api_.vkWaitForFences(handle(), 1, &fence, VK_TRUE, kDeadlineSeconds * 1'000'000'000);
  if (result == VK_TIMEOUT)
    throw Failure(fmt::format("the device did not finish within {} s", kDeadlineSeconds));
  require(result, "finish its work");
  require(api_.vkResetFences(handle(), 1, &fence), "reset a fence");
}

void Gpu::run_alone(const std::function<void(VkCommandBuffer)>& record) {
  VkCommandBuffer commands = chores_.all[0];
  rewind(chores_);
  begin(commands);
  barrier(commands, Before::anything);
  record(commands);
  barrier(commands, Before::anything);
  end(commands);
  submit(commands, Wait::polling);
}

}  // namespace reside::probing::vulkan
