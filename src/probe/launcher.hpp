// Plain CUDA kernels on a stream and in graphs: the rivals of a resident kernel.
#pragma once

#include <cstring>

#include "probe/driver.hpp"

namespace reside::probing {

/// Every kernel takes one struct.
struct KernelLaunch {
  template <class Arguments>
  KernelLaunch(std::string name, Shape grid, const Arguments& arguments)
      : kernel(std::move(name)), shape(grid), bytes(sizeof(arguments)) {
    std::memcpy(bytes.data(), &arguments, sizeof(arguments));
  }

  std::string kernel;
  Shape shape;
  std::vector<std::byte> bytes;
  bool cooperative = false;
};

/// Fills in what the driver knows of a GPU, whose id and multiprocessors `device` has already.
Capacity describe_gpu(ProbeDevice& device);

/// Zeroed host memory that the GPU reaches at the same address. Freeing it waits for all kernels.
std::shared_ptr<u32> allocate_mapped(const std::string& device, std::size_t words);

/// A module and a stream, in the primary context of a GPU.
class Launcher {
 public:
  Launcher(const std::string& device, const std::string& image);

  /// Returns a function that starts the launches in order and waits for the last one.
  /// Throws an Error that says why if this GPU can't run them in that way.
  std::function<void()> record(Way way, std::vector<KernelLaunch> launches) const;

  /// Waits until nothing runs on the GPU.
  void await_idle() const;

 private:
  struct Handles;
  std::shared_ptr<Handles> handles_;
};

}  // namespace reside::probing
