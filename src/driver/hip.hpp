// The part of HIP's runtime that we call beyond gpu::Api, as hip_runtime_api.h has it since ROCm 6.
#pragma once

#include <cstddef>

#include "driver/api.hpp"

namespace reside::detail::hip {

using gpu::Address, gpu::Handle, gpu::Result;

// hipDeviceAttribute_t
constexpr int kCooperativeLaunch = 10;
constexpr int kThreadsPerMultiprocessor = 57;
constexpr int kMultiprocessors = 63;
constexpr int kSharedBytesPerBlock = 74;
constexpr int kWaveLanes = 87;
constexpr int kWallClockKilohertz = 10017;

constexpr unsigned kHostCoherent = 0x40000000;
constexpr unsigned kDeviceUncached = 3;
constexpr int kCopyAnyDirection = 4;
constexpr int kVersionsPerMajor = 10'000'000;

/// hipDeviceProp_tR0600, whose name stands for a layout that doesn't change.
struct Properties {
  char name[256];
  char identifiers[32];
  std::size_t memory_bytes;
  char limits[864];
  char architecture[256];  ///< Such as "gfx90a:sramecc+:xnack-".
  char more[56];
};
static_assert(offsetof(Properties, architecture) == 1160 && sizeof(Properties) == 1472);

struct Runtime : gpu::Api {
  Result (*properties)(Properties*, int) = library["hipGetDevicePropertiesR0600"];
  Result (*version)(int*) = library["hipRuntimeGetVersion"];
  Result (*peek_at_error)() = library["hipPeekAtLastError"];
  Result (*take_error)() = library["hipGetLastError"];
  Result (*get_device)(int*) = library["hipGetDevice"];
  Result (*set_device)(int) = library["hipSetDevice"];
  Result (*priority_range)(int* least, int* greatest) = library["hipDeviceGetStreamPriorityRange"];
  Result (*create_stream)(Handle*, unsigned, int priority) = library["hipStreamCreateWithPriority"];
  Result (*allocate)(void**, std::size_t, unsigned) = library["hipExtMallocWithFlags"];
  Result (*copy_async)(Address, Address, std::size_t, int, Handle) = library["hipMemcpyAsync"];
  Result (*get_variable)(Address*, std::size_t*, Handle,
                         const char*) = library["hipModuleGetGlobal"];
};

/// Opens and initialises the runtime on first use. Throws an Error that says what to install.
const Runtime& runtime();

}  // namespace reside::detail::hip
