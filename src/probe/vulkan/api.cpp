#include "probe/vulkan/api.hpp"

#include "support/library.hpp"

namespace reside::probing::vulkan {
namespace {

using detail::refuse;

std::string result_text(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_OUT_OF_DEVICE_MEMORY: return "the device is out of memory. Try --memory";
    case VK_ERROR_INITIALIZATION_FAILED: return "its driver could not start";
    case VK_ERROR_DEVICE_LOST: return "the device was lost, perhaps to a display's watchdog";
    case VK_ERROR_LAYER_NOT_PRESENT: return "a layer that the environment asks for is missing";
    default: return fmt::format("VkResult {}", static_cast<int>(result));
  }
}

template <class List>
std::set<std::string> extension_names(const List& list) {
  std::set<std::string> names;
  for (const auto& each : enumerate<VkExtensionProperties>(list)) names.insert(each.extensionName);
  return names;
}

template <class Properties>
Properties query(const Api& api, const Adapter& adapter, VkStructureType type) {
  auto wanted = blank<Properties>(type);
  auto all = blank<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  all.pNext = &wanted;
  api.vkGetPhysicalDeviceProperties2(adapter.handle, &all);
  return wanted;
}

/// Only vendors' extensions tell.
void count_multiprocessors(const Api& api, Adapter& adapter) {
  if (adapter.has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    const auto cores = query<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
        api, adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV);
    adapter.facts.multiprocessors = cores.shaderSMCount;
    adapter.threads_each = 32 * cores.shaderWarpsPerSM;
  } else if (adapter.has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    const auto cores = query<VkPhysicalDeviceShaderCoreProperties2AMD>(
        api, adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD);
    adapter.facts.multiprocessors = cores.activeComputeUnitCount;
  }
}

/// Of the heap that buffers on the device come from.
u32 local_heap(const VkPhysicalDeviceMemoryProperties& memory) {
  for (const VkMemoryType& type : std::span(memory.memoryTypes, memory.memoryTypeCount)) {
    if ((type.propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT) != 0) return type.heapIndex;
  }
  return 0;
}

void measure_room(const Api& api, Adapter& adapter) {
  const auto limits = query<VkPhysicalDeviceMaintenance3Properties>(
      api, adapter, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  adapter.largest_buffer = std::min<u64>(limits.maxMemoryAllocationSize,
                                         adapter.properties.limits.maxStorageBufferRange);
  adapter.free_bytes = adapter.facts.memory_bytes;
  if (!adapter.has(VK_EXT_MEMORY_BUDGET_EXTENSION_NAME)) return;
  auto budget = blank<VkPhysicalDeviceMemoryBudgetPropertiesEXT>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_BUDGET_PROPERTIES_EXT);
  auto all = blank<VkPhysicalDeviceMemoryProperties2>(
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2);
  all.pNext = &budget;
  api.vkGetPhysicalDeviceMemoryProperties2(adapter.handle, &all);
  const u32 heap = local_heap(adapter.memory);
  adapter.free_bytes =
      budget.heapBudget[heap] - std::min(budget.heapBudget[heap], budget.heapUsage[heap]);
}

Adapter describe_adapter(const Api& api, VkPhysicalDevice handle, std::size_t index) {
  Adapter adapter;
  adapter.handle = handle;
  api.vkGetPhysicalDeviceProperties(handle, &adapter.properties);
  api.vkGetPhysicalDeviceMemoryProperties(handle, &adapter.memory);
  adapter.facts = {fmt::format("vulkan:{}", index), adapter.properties.deviceName, 0,
                   adapter.memory.memoryHeaps[local_heap(adapter.memory)].size};
  const auto families = enumerate<VkQueueFamilyProperties>([&](u32* count, auto items) {
    api.vkGetPhysicalDeviceQueueFamilyProperties(handle, count, items);
  });
  const auto family = std::ranges::find_if(
      families, [](const auto& each) { return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (family == families.end()) adapter.obstacle = "it runs no compute shaders";
  if (adapter.properties.apiVersion < VK_API_VERSION_1_1)
    adapter.obstacle = "its driver has Vulkan 1.0, and the probe needs 1.1";
  if (!adapter.obstacle.empty()) return adapter;

  adapter.queue_family = family - families.begin();
  adapter.extensions = extension_names([&](u32* count, auto items) {
    require(api.vkEnumerateDeviceExtensionProperties(handle, nullptr, count, items),
            "list a device's extensions");
  });
  VkPhysicalDeviceFeatures features{};
  api.vkGetPhysicalDeviceFeatures(handle, &features);
  adapter.has_shorts = features.shaderInt16 == VK_TRUE;
  count_multiprocessors(api, adapter);
  measure_room(api, adapter);
  return adapter;
}

std::vector<Adapter> all_adapters(const Api& api) {
  std::vector<Adapter> all;
  for (VkPhysicalDevice handle : enumerate<VkPhysicalDevice>([&](u32* count, auto items) {
         const VkResult result = api.vkEnumeratePhysicalDevices(api.instance.get(), count, items);
         // The loader's answer where no driver finds its hardware.
         if (result == VK_ERROR_INITIALIZATION_FAILED) *count = 0;
         if (result != VK_ERROR_INITIALIZATION_FAILED) require(result, "list its devices");
       }))
    all.push_back(describe_adapter(api, handle, all.size()));
  if (all.empty()) refuse("no Vulkan driver found a device");
  return all;
}

std::tuple<bool, bool, bool> drawbacks(const Adapter& adapter) {
  return {!adapter.obstacle.empty(), adapter.is_cpu(),
          adapter.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU};
}

}  // namespace

void require(VkResult result, const char* doing) {
  if (result < VK_SUCCESS)
    throw Failure(fmt::format("Vulkan cannot {}: {}", doing, result_text(result)));
}

Api::Api() {
  const detail::Library loader({"libvulkan.so.1", "libvulkan.1.dylib", "libMoltenVK.dylib"});
  if (!loader) refuse("the Vulkan loader (libvulkan.so.1) is not installed");
  const PFN_vkGetInstanceProcAddr find = loader["vkGetInstanceProcAddr"];
  init(find);

  auto application = blank<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pApplicationName = "reside probe";
  application.apiVersion = VK_API_VERSION_1_1;
  auto info = blank<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;
  // Without this the loader hides MoltenVK.
  const char* const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  const auto extensions = extension_names([&](u32* count, auto items) {
    require(vkEnumerateInstanceExtensionProperties(nullptr, count, items), "list its extensions");
  });
  if (extensions.contains(portability)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  VkInstance handle = nullptr;
  const VkResult result = vkCreateInstance(&info, nullptr, &handle);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    refuse("the Vulkan loader found no driver that starts");
  require(result, "start");
  init(handle, find);
  instance = {handle, [destroy = vkDestroyInstance](VkInstance old) { destroy(old, nullptr); }};
}

Adapter find_adapter(const Api& api, const std::string& id) {
  const std::vector<Adapter> all = all_adapters(api);
  const auto found =
      id == "vulkan"
          ? std::ranges::min_element(all, {}, drawbacks)
          : std::ranges::find_if(all, [&](const Adapter& each) { return each.facts.id == id; });
  if (found == all.end()) {
    std::vector<std::string> known;
    for (const Adapter& each : all)
      known.push_back(fmt::format("{}, {}", each.facts.id, each.facts.name));
    refuse("there is no device \"{}\". Vulkan has {}.", id, fmt::join(known, "; "));
  }
  if (!found->obstacle.empty()) refuse("cannot probe {}: {}", found->facts.id, found->obstacle);
  return *found;
}

}  // namespace reside::probing::vulkan

reside::probing::VulkanDevices reside::probing::list_vulkan_devices() {
  VulkanDevices list;
  try {
    for (const vulkan::Adapter& adapter : vulkan::all_adapters(vulkan::Api())) {
      if (adapter.obstacle.empty()) {
        list.devices.push_back(adapter.facts);
      } else {
        list.notes.push_back(adapter.facts.id + ": " + adapter.obstacle);
      }
    }
  } catch (const Error& error) {
    list.notes.push_back(fmt::format("vulkan: {}", error.what()));
  }
  return list;
}
