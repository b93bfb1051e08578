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

# It is a header, so it takes the user's own MPI, whether or not Reside was built with one.
if("mpi" IN_LIST reside_FIND_COMPONENTS AND NOT TARGET reside::mpi)
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_CXX_FOUND)
    add_library(reside::mpi INTERFACE IMPORTED)
    target_link_libraries(reside::mpi INTERFACE reside::ranks MPI::MPI_CXX)
  elseif(reside_FIND_REQUIRED_mpi)
    set(reside_FOUND FALSE)
    set(reside_NOT_FOUND_MESSAGE "The component mpi needs MPI's headers, as in libopenmpi-dev")
  endif()
endif()
