// From a program to an image that a back end can load.
#pragma once

#include <reside/compile.hpp>

namespace reside::detail {

struct Target {
  std::string name;
  unsigned nodes_per_multiprocessor = 1;  ///< The compiler keeps to the registers that this leaves.
  unsigned cluster = 1;  ///< Above 1, the mesh has this many nodes, as one cluster.
  bool check = false;    ///< For a CPU kernel with an Examination.
};

struct Built {
  std::string image;
  Interface interface;
};

Built build(const Program& program, const Target& target, const Constants& constants);

/// Compiles plain CUDA kernels for an NVIDIA target, or takes them from the cache. If the source
/// includes a header of the CUDA toolkit, `toolkit_header` is its name.
std::string build_kernels(const Program::Files& files, const std::string& source,
                          const std::string& target, const std::string& toolkit_header = "");

/// Throws the Error that build would if this machine can't compile for the target.
void require_compiler(const std::string& target);

}  // namespace reside::detail
