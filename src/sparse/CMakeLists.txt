add_library(reside_sparse STATIC
  general.cpp gzip.cpp iteration.cpp matrix.cpp matrix_market.cpp multigrid.cpp plan.cpp preconditioner.cpp
  shape.cpp sliced_cg.cpp solver.cpp)
add_library(reside::sparse ALIAS reside_sparse)
target_include_directories(reside_sparse PRIVATE ..)
target_link_libraries(reside_sparse PUBLIC reside PRIVATE fmt::fmt-header-only)
reside_embed(reside_sparse reside::sparse::program_files "${CMAKE_CURRENT_SOURCE_DIR}/program"
  program.toml program.cpp cycle.hpp general.cpp product.hpp protocol.hpp share.hpp)
