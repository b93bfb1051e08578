#include "backend/cuda/driver.hpp"

#include <memory>

namespace reside::detail::cuda {

void Driver::check(Result result, std::string_view operation) const {
  if (result == kSuccess) return;
  const char* name = nullptr;
  const char* text = nullptr;
  if (error_name(result, &name) != kSuccess || error_text(result, &text) != kSuccess) {
    refuse("CUDA could not {}: error {}", operation, result);
  }
  refuse("CUDA could not {}: {} ({})", operation, text, name);
}

const Driver& driver() {
  static const Driver* const opened = [] {
    const Library library({"libcuda.so.1"});
    if (!library)
      refuse(
          "the NVIDIA driver (libcuda.so.1) was not found. Install it to use a GPU, or use the "
          "device cpu.");
    auto api = std::make_unique<Driver>(Driver{library});
    api->check(api->init(0), "find a GPU");
    return api.release();
  }();
  return *opened;
}

}  // namespace reside::detail::cuda
