add_library(reside_graph STATIC
  decoder.cpp fusion.cpp listing.cpp operations.cpp packing.cpp plan.cpp runner.cpp source.cpp variant.cpp
  step/file.cpp step/formula.cpp step/fusion.cpp step/images.cpp step/mailbox.cpp step/network.cpp
  step/placement.cpp step/source.cpp step/step.cpp)
add_library(reside::graph ALIAS reside_graph)
target_include_directories(reside_graph PRIVATE ..)
target_include_directories(reside_graph SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
target_link_libraries(reside_graph PUBLIC reside PRIVATE fmt::fmt-header-only nlohmann_json::nlohmann_json)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/program" program/*.hpp)
reside_embed(reside_graph reside::graph::program_files "${CMAKE_CURRENT_SOURCE_DIR}/program" ${headers})
