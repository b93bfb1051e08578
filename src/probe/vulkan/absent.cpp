// In place of this folder's other files, in a build without Vulkan.
#include "probe/driver.hpp"

namespace reside::probing {
namespace {

constexpr const char* kBuiltWithout =
    "this Reside was built without Vulkan. Install its headers and glslang, and build again with "
    "RESIDE_VULKAN=ON.";

}  // namespace

VulkanDevices list_vulkan_devices() { return {{}, {std::string("vulkan: ") + kBuiltWithout}}; }

std::unique_ptr<Driver> open_vulkan_driver(const std::string& /*device*/,
                                           const Shaders& /*replacements*/) {
  throw Error(kBuiltWithout);
}

}  // namespace reside::probing
