add_library(cg STATIC cg/matrix.cpp cg/matrix_market.cpp cg/solver.cpp)
target_include_directories(cg INTERFACE .)
target_link_libraries(cg PUBLIC reside::reside fmt::fmt-header-only)
reside_embed(cg cg::program_files "${CMAKE_CURRENT_SOURCE_DIR}/cg" program.toml program.cpp protocol.hpp)

add_executable(reside-cg cg/main.cpp)
target_link_libraries(reside-cg PRIVATE cg CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(example-normalize normalize/main.cpp)
target_link_libraries(example-normalize PRIVATE reside::reside)

add_executable(example-check normalize/check.cpp)
target_link_libraries(example-check PRIVATE reside::reside)

add_executable(example-calling calling/main.cpp)
target_link_libraries(example-calling PRIVATE reside::reside)

if(RESIDE_HAVE_NVCC)
  find_package(CUDAToolkit REQUIRED)
  add_executable(example-streams calling/streams.cpp)
  target_link_libraries(example-streams PRIVATE reside::reside CUDA::cudart_static)
  add_executable(example-own-kernel own_kernel/main.cu)
  target_link_libraries(example-own-kernel PRIVATE reside::device)
endif()
