// Vulkan's C interface, and from Vulkan-Hpp only its table of an instance's functions.
#pragma once

// With no prototypes and a namespace of our own, no symbol can meet one of the host's, whether that
// links the loader, defines the functions' names as volk does, or has another Vulkan-Hpp.
#define VK_NO_PROTOTYPES
#define VULKAN_HPP_NAMESPACE reside_vulkan_hpp
#define VULKAN_HPP_DISPATCH_LOADER_DYNAMIC 1
#define VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL 0

// What we don't use is most of the time to compile.
#define VULKAN_HPP_DISABLE_ENHANCED_MODE
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SETTERS
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#define VULKAN_HPP_NO_TO_STRING
#include <vulkan/vulkan.hpp>

namespace reside::probing::vulkan {

/// The class has moved between versions, and the macro has followed it.
using Dispatcher = VULKAN_HPP_DEFAULT_DISPATCHER_TYPE;

}  // namespace reside::probing::vulkan
