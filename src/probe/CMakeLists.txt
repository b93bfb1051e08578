add_library(reside_probe STATIC
  advice.cpp
  call_sections.cpp
  compare.cpp
  html.cpp
  json.cpp
  launcher.cpp
  memory_sections.cpp
  probe.cpp
  sync_section.cpp
  tables.cpp
  workbench_jobs.cpp
  workbench.cpp)
add_library(reside::probe ALIAS reside_probe)
target_include_directories(reside_probe PRIVATE ..)
target_link_libraries(reside_probe PUBLIC reside PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
reside_embed(reside_probe reside::probing::program_files "${CMAKE_CURRENT_SOURCE_DIR}/program"
  calls.cpp common.hpp constants.cpp exchange.hpp grid_sync.cu kernels.cu phase.hpp phases.cpp
  protocol.hpp streaming.cpp sync.cpp)
add_subdirectory(vulkan)
