// Compiling without loading: a program ahead of its load, or plain CUDA kernels. Both go through
// the compile cache, and any number of threads may compile at once. docs/reference/images.md has
// more.
#pragma once

#include <reside/device.hpp>

namespace reside {

struct Image {
  std::string bytes;
  bool cached = false;  ///< No compiler had to run.
};

/// The image that `device.load(program, constants)` runs. That load then finds it in the cache.
Image compile_program(const Device& device, const Program& program,
                      const Constants& constants = {});

/// Equal for the programs that share an image. Getting it compiles nothing.
std::string image_key(const Device& device, const Program& program,
                      const Constants& constants = {});

/// CUDA C++ that is no program: it has kernels of its own, and none of Reside's headers.
struct CudaSource {
  Program::Files files;
  std::string source;  ///< The one of the files that is compiled.

  /// If it includes headers of the CUDA toolkit, one of them, such as "cooperative_groups.h".
  std::string toolkit_header{};
};

/// An image for cuModuleLoadData, for a target such as "sm_90". It needs NVRTC, and no GPU.
Image compile_cuda(const CudaSource& kernels, const std::string& target);

/// Throws an Error that says what to install if this machine can't compile for the target.
void require_compiler(const std::string& target);

}  // namespace reside
