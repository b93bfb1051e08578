#include "driver/api.hpp"

namespace reside::detail::gpu {

void Api::check(Result result, std::string_view operation) const {
  if (result == kSuccess) return;
  const char* platform = vendor == Vendor::nvidia ? "CUDA" : "HIP";
  const char* name = nullptr;
  const char* text = nullptr;
  if (error_name(result, &name) != kSuccess || error_text(result, &text) != kSuccess) {
    refuse("{} could not {}: error {}", platform, operation, result);
  }
  refuse("{} could not {}: {} ({})", platform, operation, text, name);
}

}  // namespace reside::detail::gpu
