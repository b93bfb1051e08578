// From a program to an image that a back end can load.
#pragma once

#include <reside/image.hpp>

namespace reside::detail {

struct Target {
  std::string name;
  unsigned nodes_per_multiprocessor = 1;  ///< The compiler keeps to the registers that this leaves.
  unsigned cluster = 1;  ///< Above 1, the mesh has this many nodes, as one cluster.
  bool check = false;    ///< For a CPU kernel with CpuHooks.
};

struct Built {
  std::string image;
  Interface interface;
};

Built build(const Program& program, const Target& target, const Constants& constants);

/// The cache's key for that build.
std::string build_key(const Program& program, const Target& target, const Constants& constants);

}  // namespace reside::detail
