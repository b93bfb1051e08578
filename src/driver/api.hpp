// The functions that CUDA's driver and HIP have in common, with the same parameters and constants.
// They are declared here so that building needs neither toolkit.
#pragma once

#include <cstdint>

#include "support/library.hpp"

namespace reside::detail::gpu {

using Result = int;
using Handle = void*;
using Address = std::uintptr_t;

constexpr Result kSuccess = 0;
constexpr Result kOutOfMemory = 2;
constexpr Result kNotReady = 600;

constexpr int kStaticSharedBytes = 1;  ///< A function's attribute.
constexpr int kDevicePointer = 3;      ///< A pointer's attribute.

constexpr unsigned kEventWithoutTiming = 2;
constexpr unsigned kStreamNonBlocking = 1;
constexpr unsigned kHostPortableAndMapped = 1 | 2;
constexpr int kCaptureRelaxed = 2;
constexpr unsigned kUserObjectNoDestructorSync = 1;
constexpr unsigned kGraphUserObjectMove = 1;

enum class Vendor { nvidia, amd };

struct Api {
  /// Throws an Error that names the operation unless `result` is success.
  void check(Result result, std::string_view operation) const;

  Library::Symbol either(const char* in_cuda, const char* in_hip) const {
    return library[vendor == Vendor::nvidia ? in_cuda : in_hip];
  }

  Library library;
  Vendor vendor;
  Result (*init)(unsigned) = either("cuInit", "hipInit");
  Result (*error_name)(Result, const char**) = either("cuGetErrorName", "hipDrvGetErrorName");
  Result (*error_text)(Result, const char**) = either("cuGetErrorString", "hipDrvGetErrorString");
  Result (*device_count)(int*) = either("cuDeviceGetCount", "hipGetDeviceCount");
  Result (*device_attribute)(int*, int, int) = either("cuDeviceGetAttribute",
                                                      "hipDeviceGetAttribute");
  Result (*destroy_stream)(Handle) = either("cuStreamDestroy_v2", "hipStreamDestroy");
  Result (*query_stream)(Handle) = either("cuStreamQuery", "hipStreamQuery");
  Result (*synchronize_stream)(Handle) = either("cuStreamSynchronize", "hipStreamSynchronize");
  Result (*exchange_capture_mode)(int*) = either("cuThreadExchangeStreamCaptureMode",
                                                 "hipThreadExchangeStreamCaptureMode");
  Result (*capture_info)(Handle, int*, unsigned long long*, Handle* graph, const Handle**,
                         std::size_t*) = either("cuStreamGetCaptureInfo_v2",
                                                "hipStreamGetCaptureInfo_v2");
  Result (*create_user_object)(Handle*, void*, void (*)(void*), unsigned references,
                               unsigned) = either("cuUserObjectCreate", "hipUserObjectCreate");
  Result (*release_user_object)(Handle, unsigned) = either("cuUserObjectRelease",
                                                           "hipUserObjectRelease");
  Result (*give_to_graph)(Handle, Handle, unsigned references,
                          unsigned) = either("cuGraphRetainUserObject", "hipGraphRetainUserObject");
  Result (*create_event)(Handle*, unsigned) = either("cuEventCreate", "hipEventCreateWithFlags");
  Result (*destroy_event)(Handle) = either("cuEventDestroy_v2", "hipEventDestroy");
  Result (*record_event)(Handle, Handle) = either("cuEventRecord", "hipEventRecord");
  Result (*await_event)(Handle, Handle, unsigned) = either("cuStreamWaitEvent",
                                                           "hipStreamWaitEvent");
  Result (*pointer_attribute)(void*, int, Address) = either("cuPointerGetAttribute",
                                                            "hipPointerGetAttribute");
  Result (*memory_info)(std::size_t*, std::size_t*) = either("cuMemGetInfo_v2", "hipMemGetInfo");
  Result (*free)(void*) = either("cuMemFree_v2", "hipFree");
  Result (*allocate_host)(void**, std::size_t, unsigned) = either("cuMemHostAlloc",
                                                                  "hipHostMalloc");
  Result (*free_host)(void*) = either("cuMemFreeHost", "hipHostFree");
  Result (*fill_async)(Address, unsigned char, std::size_t, Handle) = either("cuMemsetD8Async",
                                                                             "hipMemsetD8Async");
  Result (*load_module)(Handle*, const void*) = either("cuModuleLoadData", "hipModuleLoadData");
  Result (*unload_module)(Handle) = either("cuModuleUnload", "hipModuleUnload");
  Result (*get_function)(Handle*, Handle, const char*) = either("cuModuleGetFunction",
                                                                "hipModuleGetFunction");
  Result (*function_attribute)(int*, int, Handle) = either("cuFuncGetAttribute",
                                                           "hipFuncGetAttribute");
  Result (*occupancy)(int*, Handle, int,
                      std::size_t) = either("cuOccupancyMaxActiveBlocksPerMultiprocessor",
                                            "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor");
  Result (*launch_cooperative)(Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                               unsigned, Handle,
                               void**) = either("cuLaunchCooperativeKernel",
                                                "hipModuleLaunchCooperativeKernel");
};

}  // namespace reside::detail::gpu
