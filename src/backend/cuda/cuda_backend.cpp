// NVIDIA's GPUs, through CUDA's driver.
#include <algorithm>
#include <array>
#include <reside/detail/cluster_size.hpp>

#include "backend/gpu/gpu_backend.hpp"
#include "driver/cuda.hpp"

namespace reside::detail {
namespace cuda {
namespace {

/// The primary context, which the rest of the process shares.
class PrimaryContext final : public gpu::Context {
 public:
  /// A slice of a virtual GPU has no memory pools.
  PrimaryContext(int device, bool has_pools) : Context(driver()) {
    if (!has_pools) deferred_frees.emplace(api);
    api.check(driver().retain_primary_context(&context_, device), "create a context");
    const ContextScope scope(context_);
    api.check(driver().create_stream(&stream_, kStreamNonBlocking), "create a stream");
  }

  int enter() const override { return driver().push_context(context_); }
  void leave(int entered) const override {
    Handle popped = nullptr;
    if (entered == kSuccess) driver().pop_context(&popped);
  }

  Handle copy_stream() const override { return stream_; }
  Result copy(Address to, Address from, std::size_t bytes) const override {
    return driver().copy_async(to, from, bytes, stream_);
  }

  Result allocate_mapped(void** address, std::size_t bytes) const override {
    return api.allocate_host(address, bytes, gpu::kHostPortableAndMapped);
  }

  void load(Handle* module, const std::string& image) const override {
    api.check(api.load_module(module, image.data()),
              "load the program (the driver must be as new as NVRTC's major version)");
  }
  void allow_shared(Handle function, std::size_t bytes) const override {
    api.check(
        driver().set_function_attribute(function, kMaxDynamicSharedBytes, static_cast<int>(bytes)),
        "allow shared memory");
  }

  Result create_mesh_stream(Handle* stream) override {
    return driver().create_stream(stream, kStreamNonBlocking);
  }

 private:
  Result allocate_new(void** address, std::size_t bytes) override {
    if (deferred_frees) return driver().allocate(address, bytes);
    return driver().allocate_async(reinterpret_cast<Address*>(address), bytes, stream_);
  }
  void free_in_stream_order(void* address) override {
    driver().free_async(reinterpret_cast<Address>(address), stream_);
  }

  Handle context_ = nullptr;
  Handle stream_ = nullptr;
};

int device_at(int ordinal) {
  int device = 0;
  driver().check(driver().get_device(&device, ordinal), "open a GPU");
  return device;
}

class CudaBackend final : public gpu::GpuBackend {
 public:
  explicit CudaBackend(int ordinal) : GpuBackend(driver(), device_at(ordinal)) {
    const Driver& api = driver();
    std::array<char, 256> name{};
    api.check(api.device_name(name.data(), name.size(), device()), "query a GPU");
    std::size_t memory_bytes = 0;
    api.check(api.device_memory(&memory_bytes, device()), "query a GPU");
    describe({fmt::format("cuda:{}", ordinal), name.data(),
              fmt::format("sm_{}{}", attribute(kCapabilityMajor), attribute(kCapabilityMinor)),
              attribute(kMultiprocessors), memory_bytes},
             attribute(kSharedBytesPerBlockOptIn));
    traits_.has_watchdog = attribute(kWatchdog) != 0;
    traits_.launches_block = environment("CUDA_LAUNCH_BLOCKING") == "1";
    traits_.max_cluster = largest_cluster(attribute(kClusterLaunch) != 0, info().multiprocessors);
  }

  unsigned max_crowding(unsigned warps) const override {
    return std::min(attribute(kBlocksPerMultiprocessor),
                    attribute(kThreadsPerMultiprocessor) / block_threads(warps));
  }

 private:
  bool launches_cooperatively() const override { return attribute(kCooperativeLaunch) != 0; }
  unsigned block_threads(unsigned warps) const override { return warps * kLanes; }
  std::unique_ptr<gpu::Context> open() const override {
    return std::make_unique<PrimaryContext>(device(), attribute(kMemoryPools) != 0);
  }
};

}  // namespace
}  // namespace cuda

const std::vector<Backend*>& cuda_backends() {
  static const auto* const backends = gpu::make_backends<cuda::CudaBackend>(
      cuda::driver(),
      "the NVIDIA driver sees no GPU. Check CUDA_VISIBLE_DEVICES, or use the device cpu.");
  return *backends;
}

}  // namespace reside::detail
