#include "driver/hip.hpp"

#include <memory>

#include "support/rocm.hpp"

namespace reside::detail::hip {

const Runtime& runtime() {
  static const Runtime* const opened = [] {
    auto api = std::make_unique<Runtime>(Runtime{
        {open_rocm("AMD's HIP runtime", "libamdhip64", "RESIDE_HIP_RUNTIME"), gpu::Vendor::amd}});
    api->check(api->init(0), "find a GPU");
    return api.release();
  }();
  return *opened;
}

}  // namespace reside::detail::hip
