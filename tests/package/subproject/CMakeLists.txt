# Takes Reside from the checkout SOURCE, with FetchContent if FETCH is on and else with add_subdirectory.
cmake_minimum_required(VERSION 3.22)
project(subproject LANGUAGES CXX)

if(FETCH)
  include(FetchContent)
  FetchContent_Declare(reside SOURCE_DIR "${SOURCE}")
  FetchContent_MakeAvailable(reside)
else()
  add_subdirectory("${SOURCE}" _deps/reside-build)  # The same folder, so nothing compiles twice.
endif()

if(CMAKE_BUILD_TYPE OR CMAKE_CXX_STANDARD OR TARGET cg OR TARGET reside_cli OR CMAKE_CUDA_COMPILER)
  message(FATAL_ERROR "Reside changed the enclosing project")
endif()

add_executable(app "${SOURCE}/examples/embedded/main.cpp")
target_link_libraries(app PRIVATE reside::reside)
reside_embed_program(app "${SOURCE}/examples/normalize")
