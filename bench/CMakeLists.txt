add_executable(reside-bench cached_load_row.cpp main.cpp problem.cpp synchronisation_rows.cpp task_rows.cpp)
if(RESIDE_HAVE_NVCC)
  target_sources(reside-bench PRIVATE launch_peer.cu peers.cu probe_peers.cu)
else()
  target_sources(reside-bench PRIVATE no_peers.cpp)
endif()
# For temporary folders and child processes only. Everything that is timed uses the public API.
target_include_directories(reside-bench PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(reside-bench PRIVATE reside CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json)
target_sources(reside-bench PRIVATE probe_rows.cpp)
target_link_libraries(reside-bench PRIVATE reside::probe)
add_dependencies(reside-bench reside_cli)
reside_embed(reside-bench bench::program_files "${CMAKE_CURRENT_SOURCE_DIR}/program"
  probe_loops.cpp probe_loops.hpp
  program.toml program.cpp sides.hpp small_tasks.cpp small_work.hpp workloads.hpp)
