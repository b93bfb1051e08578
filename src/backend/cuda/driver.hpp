// The part of CUDA's driver API that we call, declared here so that building needs no toolkit.
#pragma once

#include <cstdint>

#include "support/library.hpp"

namespace reside::detail::cuda {

using Result = int;
using Handle = void*;
using Address = std::uintptr_t;

constexpr Result kSuccess = 0;
constexpr Result kOutOfMemory = 2;
constexpr Result kNotReady = 600;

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
constexpr int kClusterLaunch = 120;

// CUfunction_attribute
constexpr int kStaticSharedBytes = 1;
constexpr int kMaxDynamicSharedBytes = 8;

// CUpointer_attribute
constexpr int kDevicePointer = 3;

constexpr unsigned kEventWithoutTiming = 2;
constexpr unsigned kStreamNonBlocking = 1;
constexpr unsigned kHostPortableAndMapped = 1 | 2;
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

struct Driver {
  /// Throws an Error that names the operation unless `result` is success.
  void check(Result result, std::string_view operation) const;

  Library library;
  Result (*init)(unsigned) = library["cuInit"];
  Result (*error_name)(Result, const char**) = library["cuGetErrorName"];
  Result (*error_text)(Result, const char**) = library["cuGetErrorString"];
  Result (*device_count)(int*) = library["cuDeviceGetCount"];
  Result (*get_device)(int*, int) = library["cuDeviceGet"];
  Result (*device_name)(char*, int, int) = library["cuDeviceGetName"];
  Result (*device_attribute)(int*, int, int) = library["cuDeviceGetAttribute"];
  Result (*device_memory)(std::size_t*, int) = library["cuDeviceTotalMem_v2"];
  Result (*retain_primary_context)(Handle*, int) = library["cuDevicePrimaryCtxRetain"];
  Result (*push_context)(Handle) = library["cuCtxPushCurrent_v2"];
  Result (*pop_context)(Handle*) = library["cuCtxPopCurrent_v2"];
  Result (*create_stream)(Handle*, unsigned) = library["cuStreamCreate"];
  Result (*destroy_stream)(Handle) = library["cuStreamDestroy_v2"];
  Result (*query_stream)(Handle) = library["cuStreamQuery"];
  Result (*synchronize_stream)(Handle) = library["cuStreamSynchronize"];
  Result (*capture_status)(Handle, int*) = library["cuStreamIsCapturing"];
  Result (*create_event)(Handle*, unsigned) = library["cuEventCreate"];
  Result (*destroy_event)(Handle) = library["cuEventDestroy_v2"];
  Result (*record_event)(Handle, Handle) = library["cuEventRecord"];
  Result (*await_event)(Handle, Handle, unsigned) = library["cuStreamWaitEvent"];
  Result (*pointer_attribute)(void*, int, Address) = library["cuPointerGetAttribute"];
  Result (*memory_info)(std::size_t*, std::size_t*) = library["cuMemGetInfo_v2"];
  Result (*allocate_async)(Address*, std::size_t, Handle) = library["cuMemAllocAsync"];
  Result (*free_async)(Address, Handle) = library["cuMemFreeAsync"];
  Result (*allocate_host)(void**, std::size_t, unsigned) = library["cuMemHostAlloc"];
  Result (*free_host)(void*) = library["cuMemFreeHost"];
  Result (*fill_async)(Address, unsigned char, std::size_t, Handle) = library["cuMemsetD8Async"];
  Result (*copy_async)(Address, Address, std::size_t, Handle) = library["cuMemcpyAsync"];
  Result (*load_module)(Handle*, const void*) = library["cuModuleLoadData"];
  Result (*unload_module)(Handle) = library["cuModuleUnload"];
  Result (*get_function)(Handle*, Handle, const char*) = library["cuModuleGetFunction"];
  Result (*function_attribute)(int*, int, Handle) = library["cuFuncGetAttribute"];
  Result (*set_function_attribute)(Handle, int, int) = library["cuFuncSetAttribute"];
  Result (*occupancy)(int*, Handle, int,
                      std::size_t) = library["cuOccupancyMaxActiveBlocksPerMultiprocessor"];
  Result (*launch_cooperative)(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                               unsigned, Handle, void**) = library["cuLaunchCooperativeKernel"];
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
