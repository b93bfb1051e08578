# Building needs only the headers and the shader compiler. The loader is opened at run time.
option(RESIDE_VULKAN "Let the probe reach Vulkan devices, if the headers and glslang are installed" ON)
if(RESIDE_VULKAN)
  find_path(RESIDE_VULKAN_INCLUDE_DIR vulkan/vulkan.hpp HINTS "$ENV{VULKAN_SDK}/include")
  find_program(RESIDE_GLSLANG NAMES glslang glslangValidator HINTS "$ENV{VULKAN_SDK}/bin")
endif()
if(RESIDE_VULKAN AND RESIDE_VULKAN_INCLUDE_DIR)
  file(STRINGS "${RESIDE_VULKAN_INCLUDE_DIR}/vulkan/vulkan_core.h" new_enough
    REGEX "define VK_KHR_portability_enumeration")
endif()
if(NOT new_enough OR NOT RESIDE_GLSLANG)
  message(STATUS "Building without Vulkan, which needs headers of version 1.3.208 or later, and glslang")
  target_sources(reside_probe PRIVATE absent.cpp)
  return()
endif()

set_target_properties(reside_probe PROPERTIES RESIDE_HAS_VULKAN ON)
target_sources(reside_probe PRIVATE api.cpp gpu.cpp jobs.cpp pipelines.cpp sequence.cpp shader_driver.cpp)
target_include_directories(reside_probe SYSTEM PRIVATE "${RESIDE_VULKAN_INCLUDE_DIR}")

file(GLOB shaders CONFIGURE_DEPENDS shaders/*.comp)
file(GLOB included CONFIGURE_DEPENDS shaders/*.glsl)
foreach(shader IN LISTS shaders)
  cmake_path(GET shader STEM name)
  add_custom_command(
    OUTPUT ${name}.inc
    COMMAND "${RESIDE_GLSLANG}" --quiet --target-env vulkan1.1 -x -o ${name}.inc "${shader}"
    DEPENDS "${shader}" ${included}
    VERBATIM)
  list(APPEND outputs "${CMAKE_CURRENT_BINARY_DIR}/${name}.inc")
  string(APPEND entries "{\"${name}\", {\n#include \"${name}.inc\"\n}},\n")
endforeach()
file(CONFIGURE OUTPUT built_shaders.cpp CONTENT [[
#include "probe/driver.hpp"
namespace reside::probing::vulkan {
const Shaders& built_shaders() {
static const Shaders shaders{
@entries@};
return shaders;
}
}
]] @ONLY)
add_custom_target(reside_shaders DEPENDS ${outputs})
add_dependencies(reside_probe reside_shaders)
target_sources(reside_probe PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/built_shaders.cpp")
