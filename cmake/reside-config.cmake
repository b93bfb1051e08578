# What find_package(reside) reads.
if(CMAKE_VERSION VERSION_LESS 3.22)
  set(reside_FOUND FALSE)
  set(reside_NOT_FOUND_MESSAGE "Reside needs CMake 3.22 or later")
  return()
endif()

# A project with only CUDA enabled can't look for threads, and reside::device needs none.
if(CMAKE_CXX_COMPILER_LOADED)
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/reside-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/embed_program.cmake")
