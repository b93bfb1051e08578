find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
find_library(MPFR_LIBRARY libmpfr.a REQUIRED)
find_library(GMP_LIBRARY libgmp.a REQUIRED)
include(GoogleTest)

add_executable(reside-tests
  support.cpp barrier_test.cpp dataflow_test.cpp fault_test.cpp grid_sum_test.cpp
  lifecycle_test.cpp lock_test.cpp mesh_test.cpp publishing_test.cpp queue_test.cpp turns_test.cpp)
target_include_directories(reside-tests PRIVATE ../src)
# The tests spend their time in the library and in programs, and compile much faster like this.
target_compile_options(reside-tests PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-Og>")
target_link_libraries(reside-tests PRIVATE
  reside GTest::gmock rapidcheck fmt::fmt-header-only "${MPFR_LIBRARY}" "${GMP_LIBRARY}")

if(RESIDE_THREAD_SANITIZER)
  # The tests of concurrency, less those with planted races or with more fibers than it can follow.
  foreach(suite Barriers Dataflow GridSum Lifecycle Locks Meshes Publishing Queues Turns)
    add_test(NAME tsan.${suite} COMMAND reside-tests
      "--gtest_filter=*/${suite}.*/cpu-*Planted*:*Crowded*:*WideNodes*:*ManyNodes*:*RoundedOnce*:*DoNotFit*:*Allocat*:*Exit*")
  endforeach()
  add_test(NAME tsan.FindsMissingFences COMMAND reside-tests "--gtest_filter=*PlantedMissingFences*/cpu")
  set_tests_properties(tsan.FindsMissingFences PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
  foreach(form Sum SumOver ExactSum Channel)
    add_test(NAME tsan.FindsARelaxed${form} COMMAND reside-tests "--gtest_filter=*PlantedRelaxed${form}Is*/cpu")
    set_tests_properties(tsan.FindsARelaxed${form} PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
  endforeach()
  return()
endif()

file(GLOB all_tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER all_tests EXCLUDE REGEX "neighbour_test")
target_sources(reside-tests PRIVATE ${all_tests} ../src/cli/task_request.cpp)
target_link_libraries(reside-tests PRIVATE reside::sparse chain heat reside::probe nlohmann_json::nlohmann_json)
add_dependencies(reside-tests reside_cli reside-cg example-calling example-chain example-heat example-check example-normalize example-solve)
gtest_discover_tests(reside-tests NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)

if(RESIDE_HAVE_NVCC)
  target_sources(reside-tests PRIVATE neighbour_kernels.cu neighbour_test.cpp)
  target_include_directories(reside-tests SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  add_executable(reside-kernel-tests own_kernel_test.cu)
  target_link_libraries(reside-kernel-tests PRIVATE reside::device GTest::gmock_main)
  gtest_discover_tests(reside-kernel-tests DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
  add_test(NAME Examples.OwnKernel COMMAND example-own-kernel)
  add_test(NAME Examples.Streams COMMAND example-streams WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(Examples.OwnKernel Examples.Streams PROPERTIES SKIP_RETURN_CODE 77)
endif()

foreach(model barrier channel mutex queue queue_mutex)
  add_test(NAME Models.${model} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/models/check.sh" ${model})
  set_tests_properties(Models.${model} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

add_subdirectory(hip)
add_subdirectory(vulkan)
