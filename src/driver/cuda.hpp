// The part of CUDA's driver API that we call beyond gpu::Api.
#pragma once

#include "driver/api.hpp"

namespace reside::detail::cuda {

using gpu::Address, gpu::Handle, gpu::kStreamNonBlocking, gpu::kSuccess, gpu::Result;

// CUdevice_attribute
constexpr int kMultiprocessors = 16;
constexpr int kWatchdog = 17;
constexpr int kMemoryKilohertz = 36;
constexpr int kMemoryBusBits = 37;
constexpr int kL2Bytes = 38;
constexpr int kThreadsPerMultiprocessor = 39;
constexpr int kCapabilityMajor = 75;
constexpr int kCapabilityMinor = 76;
constexpr int kCooperativeLaunch = 95;
constexpr int kSharedBytesPerBlockOptIn = 97;
constexpr int kBlocksPerMultiprocessor = 106;
constexpr int kMemoryPools = 115;
constexpr int kClusterLaunch = 120;

// CUfunction_attribute
constexpr int kMaxDynamicSharedBytes = 8;

constexpr int kCaptureThreadLocal = 1;

// CUlaunchAttributeID
constexpr int kLaunchCooperative = 2;
constexpr int kLaunchProgrammatic = 6;

/// CUlaunchAttribute, for those whose value is an int.
struct LaunchAttribute {
  int id = 0;
  alignas(8) int value[16]{};
};

/// CUlaunchConfig
struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Driver : gpu::Api {
  Result (*get_device)(int*, int) = library["cuDeviceGet"];
  Result (*device_name)(char*, int, int) = library["cuDeviceGetName"];
  Result (*device_memory)(std::size_t*, int) = library["cuDeviceTotalMem_v2"];
  Result (*retain_primary_context)(Handle*, int) = library["cuDevicePrimaryCtxRetain"];
  Result (*push_context)(Handle) = library["cuCtxPushCurrent_v2"];
  Result (*pop_context)(Handle*) = library["cuCtxPopCurrent_v2"];
  Result (*create_stream)(Handle*, unsigned) = library["cuStreamCreate"];
  Result (*allocate)(void**, std::size_t) = library["cuMemAlloc_v2"];
  Result (*allocate_async)(Address*, std::size_t, Handle) = library["cuMemAllocAsync"];
  Result (*free_async)(Address, Handle) = library["cuMemFreeAsync"];
  Result (*copy_async)(Address, Address, std::size_t, Handle) = library["cuMemcpyAsync"];
  Result (*set_function_attribute)(Handle, int, int) = library["cuFuncSetAttribute"];
  Result (*version)(int*) = library["cuDriverGetVersion"];
  Result (*synchronize_context)() = library["cuCtxSynchronize"];
  Result (*launch)(const LaunchConfig*, Handle, void**, void**) = library["cuLaunchKernelEx"];
  Result (*begin_capture)(Handle, int) = library["cuStreamBeginCapture_v2"];
  Result (*end_capture)(Handle, Handle*) = library["cuStreamEndCapture"];
  Result (*destroy_graph)(Handle) = library["cuGraphDestroy"];
  Result (*instantiate_graph)(Handle*, Handle,
                              unsigned long long) = library["cuGraphInstantiateWithFlags"];
  Result (*launch_graph)(Handle, Handle) = library["cuGraphLaunch"];
  Result (*destroy_instance)(Handle) = library["cuGraphExecDestroy"];
};

/// Opens and initialises the driver on first use. Throws an Error that says what to install.
const Driver& driver();

/// 1000 * major + 10 * minor of the CUDA that the driver is for, or 0. It initialises nothing.
int driver_version();

/// Makes a context current for a scope, and then gives the calling thread its own back.
class ContextScope {
 public:
  explicit ContextScope(Handle context)
      : api_(driver()), pushed_(api_.push_context(context) == kSuccess) {}
  ~ContextScope() {
    Handle popped = nullptr;
    if (pushed_) api_.pop_context(&popped);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

 private:
  const Driver& api_;
  bool pushed_;
};

}  // namespace reside::detail::cuda
