// A host that has Vulkan's names for itself, as one with volk does. The probe must link
// with it, and neither call nor set those names.
#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <iostream>
#include <reside/probe.hpp>

extern "C" {
PFN_vkGetInstanceProcAddr vkGetInstanceProcAddr = nullptr;
PFN_vkCreateInstance vkCreateInstance = nullptr;
PFN_vkEnumeratePhysicalDevices vkEnumeratePhysicalDevices = nullptr;
PFN_vkCreateDevice vkCreateDevice = nullptr;
}

int main() {
  try {
    const reside::ProbeReport report =
        reside::probe({.device = "vulkan", .sections = {"constants"}, .quick = true});
    if (!report.passed()) return 1;
  } catch (const reside::Error& error) {
    std::cout << "Vulkan has no device here: " << error.what() << '\n';
    return 77;
  }
  const bool untouched = vkGetInstanceProcAddr == nullptr && vkCreateInstance == nullptr &&
                         vkEnumeratePhysicalDevices == nullptr && vkCreateDevice == nullptr;
  return untouched ? 0 : 1;
}
