add_library(reside_device INTERFACE)
add_library(reside::device ALIAS reside_device)
target_include_directories(reside_device INTERFACE "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(reside_device INTERFACE cxx_std_17)

add_library(reside STATIC
  check/check.cpp
  check/snapshot.cpp
  compile/build.cpp
  compile/cache.cpp
  compile/compound_literals.cpp
  compile/cxx_compiler.cpp
  compile/hiprtc.cpp
  compile/includes.cpp
  compile/interface.cpp
  compile/manifest.cpp
  compile/nvrtc.cpp
  compile/program.cpp
  compile/unit.cpp
  compile/value.cpp
  runtime/device.cpp
  runtime/engine.cpp
  runtime/lineage.cpp
  runtime/mesh.cpp
  runtime/request.cpp
  runtime/residency.cpp
  runtime/roster.cpp
  runtime/supervision.cpp
  runtime/task_queue.cpp
  runtime/trace.cpp
  runtime/view.cpp
  support/files.cpp
  support/process.cpp
  support/text.cpp)
add_library(reside::reside ALIAS reside)
target_compile_features(reside PUBLIC cxx_std_20)
target_compile_options(reside PRIVATE -fno-semantic-interposition)
target_include_directories(reside PRIVATE .)
target_include_directories(reside SYSTEM PRIVATE "${TOMLPLUSPLUS_INCLUDE_DIR}" "${XXHASH_INCLUDE_DIR}")
target_link_libraries(reside
  PUBLIC reside::device
  PRIVATE ${RESIDE_CONTEXT} fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
add_subdirectory(backend)

set(headers "${PROJECT_SOURCE_DIR}/include")
file(GLOB_RECURSE device_headers CONFIGURE_DEPENDS RELATIVE "${headers}"
  "${headers}/reside/device/*.hpp" "${headers}/reside/device/*.h")
reside_embed(reside reside::detail::library_headers "${headers}" mesh/rt.h reside/program.hpp ${device_headers})

add_subdirectory(probe)

if(NOT RESIDE_COMMANDS)
  return()
endif()
add_executable(reside_cli
  cli/commands.cpp cli/main.cpp cli/probe.cpp cli/run.cpp cli/sanitizing.cpp cli/task_request.cpp)
set_target_properties(reside_cli PROPERTIES OUTPUT_NAME reside)
target_compile_definitions(reside_cli PRIVATE RESIDE_VERSION="${PROJECT_VERSION}")
target_include_directories(reside_cli PRIVATE .)
target_link_libraries(reside_cli PRIVATE reside::probe CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
reside_embed(reside_cli reside::cli::starter_files "${PROJECT_SOURCE_DIR}/examples/hello" program.toml program.cpp)
