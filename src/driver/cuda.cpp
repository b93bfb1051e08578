#include "driver/cuda.hpp"

#include <memory>

namespace reside::detail::cuda {

const Driver& driver() {
  static const Driver* const opened = [] {
    const Library library({"libcuda.so.1"});
    if (!library)
      refuse(
          "the NVIDIA driver (libcuda.so.1) was not found. Install it to use a GPU, or use the "
          "device cpu.");
    auto api = std::make_unique<Driver>(Driver{{library, gpu::Vendor::nvidia}});
    api->check(api->init(0), "find a GPU");
    return api.release();
  }();
  return *opened;
}

int driver_version() {
  const Library library({"libcuda.so.1"});
  if (!library) return 0;
  Result (*get_version)(int*) = library["cuDriverGetVersion"];
  int version = 0;
  return get_version(&version) == kSuccess ? version : 0;
}

}  // namespace reside::detail::cuda
