get_target_property(has_vulkan reside_probe RESIDE_HAS_VULKAN)
if(NOT has_vulkan)
  if("$ENV{RESIDE_REQUIRE_VULKAN}" STREQUAL 1)
    message(FATAL_ERROR "RESIDE_REQUIRE_VULKAN is set, but this build has no Vulkan")
  endif()
  add_test(NAME Vulkan COMMAND "${CMAKE_COMMAND}" -E echo "this build has no Vulkan")
  set_tests_properties(Vulkan PROPERTIES SKIP_REGULAR_EXPRESSION "no Vulkan")
  return()
endif()

# A program of their own, since the loader and lavapipe's libraries are chosen by its environment.
add_executable(reside-vulkan-tests vulkan_test.cpp)
target_include_directories(reside-vulkan-tests PRIVATE .. ../../src)
target_include_directories(reside-vulkan-tests SYSTEM PRIVATE "${RESIDE_VULKAN_INCLUDE_DIR}")
target_compile_options(reside-vulkan-tests PRIVATE -O0)
target_compile_definitions(reside-vulkan-tests PRIVATE
  GLSLANG="${RESIDE_GLSLANG}" SHADERS="${PROJECT_SOURCE_DIR}/src/probe/vulkan/shaders")
target_link_libraries(reside-vulkan-tests PRIVATE reside::probe GTest::gmock)
add_dependencies(reside-vulkan-tests reside_cli)

add_executable(reside-vulkan-host host_with_vulkan.cpp)
target_include_directories(reside-vulkan-host SYSTEM PRIVATE "${RESIDE_VULKAN_INCLUDE_DIR}")
target_compile_options(reside-vulkan-host PRIVATE -O0)
target_link_libraries(reside-vulkan-host PRIVATE reside::probe)
add_test(NAME Vulkan.BesideTheHostsOwn COMMAND reside-vulkan-host)
set_tests_properties(Vulkan.BesideTheHostsOwn PROPERTIES SKIP_RETURN_CODE 77)
# So a host may also link the loader, or have any version of Vulkan-Hpp.
add_test(NAME Vulkan.SharesNoSymbol COMMAND "${CMAKE_NM}" --extern-only --demangle "$<TARGET_FILE:reside_probe>")
set_tests_properties(Vulkan.SharesNoSymbol PROPERTIES
  PASS_REGULAR_EXPRESSION "open_vulkan_driver" FAIL_REGULAR_EXPRESSION " vk[A-Z:]")

set(lavapipe "${PROJECT_BINARY_DIR}/lavapipe")
add_test(NAME Vulkan.OnLavapipe COMMAND reside-vulkan-tests lavapipe)
set_property(TEST Vulkan.OnLavapipe Vulkan.BesideTheHostsOwn PROPERTY ENVIRONMENT
  "LD_LIBRARY_PATH=${lavapipe}/lib"
  "VK_DRIVER_FILES=${lavapipe}/share/vulkan/icd.d"
  "VK_LAYER_PATH=${lavapipe}/share/vulkan/explicit_layer.d"
  "MESA_SHADER_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache")
add_test(NAME Vulkan.OnGpu COMMAND reside-vulkan-tests gpu)
# With a cost they start first, and don't end the run with one core idle.
set_tests_properties(Vulkan.OnLavapipe Vulkan.OnGpu PROPERTIES COST 60 TIMEOUT 600 SKIP_RETURN_CODE 77)
