add_library(reside_sparse STATIC
  checks.cpp csr.cpp device_system.cpp general.cpp gzip.cpp host_system.cpp iteration.cpp matrix.cpp matrix_market.cpp
  multigrid.cpp own_entries.cpp plan.cpp preconditioner.cpp rank_iterations.cpp refinement.cpp shape.cpp
  sliced_cg.cpp solver.cpp spread.cpp together.cpp)
add_library(reside::sparse ALIAS reside_sparse)
target_include_directories(reside_sparse PRIVATE ..)
target_link_libraries(reside_sparse PUBLIC reside::ranks PRIVATE fmt::fmt-header-only)
reside_embed(reside_sparse reside::sparse::program_files "${CMAKE_CURRENT_SOURCE_DIR}/program"
  program.toml program.cpp cg.hpp cycle.hpp elements.hpp general.cpp general.hpp product.hpp protocol.hpp
  rank_cg.cpp rank_general.cpp share.hpp system.cpp)
