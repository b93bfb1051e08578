// AMD's GPUs, through HIP: compiled, not run on AMD hardware.
#include <algorithm>
#include <reside/device/arch/hip/waves.hpp>

#include "backend/gpu/gpu_backend.hpp"
#include "backend/hip/hip_context.hpp"
#include "driver/hip.hpp"

namespace reside::detail {
namespace hip {
namespace {

bool is_set(const char* variable) {
  const std::string value = environment(variable);
  return !value.empty() && value != "0";
}

/// The compute units on which a cooperative launch is sure to find room.
unsigned cooperative_units(const std::string& target, unsigned units) {
  return target == "gfx90a" && units >= 16 ? units / 8 * 8 - 8 : units;
}

class HipBackend final : public gpu::GpuBackend {
 public:
  explicit HipBackend(int ordinal) : GpuBackend(runtime(), ordinal) {
    Properties properties{};
    runtime().check(runtime().properties(&properties, ordinal), "query a GPU");
    // Code that is compiled without naming the features after the colon runs with any of them.
    const std::string target(split(properties.architecture, ':')[0]);
    describe({fmt::format("hip:{}", ordinal), properties.name, target,
              cooperative_units(target, attribute(kMultiprocessors)), properties.memory_bytes},
             attribute(kSharedBytesPerBlock));
    traits_.launches_block = is_set("HIP_LAUNCH_BLOCKING") || is_set("AMD_SERIALIZE_KERNEL");
  }

  void when_graph_ends(Stream stream, const std::function<void()>& release) override {
    int version = 0;
    runtime().check(runtime().version(&version), "tell its version");
    if (version / kVersionsPerMajor < 7) {
      refuse(
          "before ROCm 7 a graph can't capture a mesh's launch: HIP would run it at once, and "
          "leave the graph empty. Launch it outside the graph.");
    }
    GpuBackend::when_graph_ends(stream, release);
  }

  unsigned max_crowding(unsigned warps) const override {
    constexpr unsigned kBarriersPerMultiprocessor = 16;
    return std::min(kBarriersPerMultiprocessor,
                    attribute(kThreadsPerMultiprocessor) / block_threads(warps));
  }

 private:
  bool launches_cooperatively() const override { return attribute(kCooperativeLaunch) != 0; }
  unsigned block_threads(unsigned warps) const override {
    return work_items(warps, attribute(kWaveLanes));
  }

  std::unique_ptr<gpu::Context> open() const override {
    const unsigned kilohertz = attribute(kWallClockKilohertz);
    if (kilohertz == 0) {
      refuse("{} doesn't tell the rate of its clock, which deadlines need. Use the device cpu.",
             info().id);
    }
    return open_context(device(), kilohertz);
  }
};

}  // namespace
}  // namespace hip

const std::vector<Backend*>& hip_backends() {
  static const auto* const backends = gpu::make_backends<hip::HipBackend>(
      hip::runtime(), "HIP sees no AMD GPU. Check HIP_VISIBLE_DEVICES, or use the device cpu.");
  return *backends;
}

}  // namespace reside::detail
