add_library(reside_sparse STATIC
  csr.cpp device_system.cpp general.cpp gzip.cpp host_system.cpp iteration.cpp matrix.cpp matrix_market.cpp
  multigrid.cpp plan.cpp preconditioner.cpp refinement.cpp shape.cpp sliced_cg.cpp solver.cpp)
add_library(reside::sparse ALIAS reside_sparse)
target_include_directories(reside_sparse PRIVATE ..)
target_link_libraries(reside_sparse PUBLIC reside PRIVATE fmt::fmt-header-only)
reside_embed(reside_sparse reside::sparse::program_files "${CMAKE_CURRENT_SOURCE_DIR}/program"
  program.toml program.cpp cycle.hpp elements.hpp general.cpp product.hpp protocol.hpp share.hpp system.cpp)
