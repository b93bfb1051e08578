// Vulkan's loader, which is opened at run time, and the devices that it knows.
#pragma once

#include <set>

#include "probe/driver.hpp"
#include "probe/vulkan/dispatcher.hpp"

namespace reside::probing::vulkan {

/// A call that went wrong. It fails a row, where a plain Error would skip it.
class Failure : public Error {
 public:
  using Error::Error;
};

/// Throws Failure unless the result is a success. `doing` is such as "make a buffer".
void require(VkResult result, const char* doing);

template <class Structure>
Structure blank(VkStructureType type) {
  Structure structure{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  structure.sType = type;
  return structure;
}

/// Calls a function of Vulkan's for the count of its items, and again for the items.
template <class Item, class List>
std::vector<Item> enumerate(const List& list, const Item& empty = {}) {
  u32 count = 0;
  list(&count, nullptr);
  std::vector<Item> items(count, empty);
  list(&count, items.data());
  items.resize(count);
  return items;
}

/// An instance and its functions.
struct Api : Dispatcher {
  /// Throws an Error that says what is missing.
  Api();

  std::shared_ptr<VkInstance_T> instance;
};

/// What a physical device says of itself.
struct Adapter {
  bool has(const char* extension) const { return extensions.contains(extension); }

  /// Whether it is a layer over another API, as MoltenVK is over Metal.
  bool layered() const { return has(kPortabilitySubset); }
  bool is_cpu() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }

  static constexpr const char* kPortabilitySubset = "VK_KHR_portability_subset";

  VkPhysicalDevice handle = nullptr;
  ProbeDevice facts;     ///< With 0 multiprocessors if it doesn't say.
  std::string obstacle;  ///< Why it can't be probed. Empty if it can.
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::set<std::string> extensions;
  bool has_shorts = false;
  u32 queue_family = 0;
  u32 threads_each = 0;  ///< Resident on a multiprocessor, or 0.
  u64 free_bytes = 0;
  u64 largest_buffer = 0;
};

/// "vulkan:N" counts in the loader's order. "vulkan" takes a discrete GPU before an integrated one,
/// and the CPU last. Throws an Error that lists the devices if there is no such one.
Adapter find_adapter(const Api& api, const std::string& id);

}  // namespace reside::probing::vulkan
