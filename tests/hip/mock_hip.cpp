// The numbers and offsets here are those of hip_runtime_api.h, and not taken from the back end.
#include "mock_hip.hpp"

#include <elf.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace {

using reside::detail::Kernel;
using Hold = std::scoped_lock<std::mutex>;

constexpr int kInvalidValue = 1;
constexpr int kOutOfMemory = 2;
constexpr int kNotFound = 500;
constexpr int kNotReady = 600;
constexpr std::size_t kMemoryBytes = 1 << 30;
constexpr int kStaticShared = 4000;

struct MockGpu {
  const char* architecture;
  int wave_lanes;
  int clock_kilohertz;
  int units = 3;
};

constexpr std::array kGpus{MockGpu{"gfx942:sramecc+:xnack-", 64, 25'000},
                           MockGpu{"gfx1100", 32, 100'000}, MockGpu{"gfx906", 64, 25'000},
                           MockGpu{"gfx90a", 64, 0, 110}};

thread_local int current = 0;
thread_local int last_error = 0;
thread_local int capture_mode = 0;

/// As from ROCm 7, where it stays until it is taken.
int fail(int error) { return last_error = error; }

struct MockModule {
  int device = current;
  std::shared_ptr<Kernel> kernel;
  std::uint64_t tick_length = 0;
};

/// Also an event.
struct MockStream {
  bool busy() const { return latest && latest->running(); }

  int device = current;
  int priority = 0;
  std::shared_ptr<Kernel> latest;
};

std::vector<MockStream*> streams;

void require(bool condition, const char* misuse) {
  if (!condition) mock_hip().misuses.emplace_back(misuse);
}

void check_copy_stream(const MockStream* stream) {
  require(stream != nullptr && stream->device == current, "a copy on another GPU's stream");
  for (const MockStream* other : streams) {
    require(other->device != current || other->priority != stream->priority || !other->busy(),
            "a copy that may share a hardware queue with a running kernel");
  }
}

void* garbage(std::size_t bytes) {
  return std::memset(std::aligned_alloc(256, (bytes + 255) / 256 * 256), 0xa5, bytes);
}

template <class T>
int make(T** made, T value) {
  const Hold hold(mock_hip().mutex);
  ++mock_hip().open_handles;
  *made = new T(std::move(value));
  return 0;
}

template <class T>
int destroy(T* made) {
  const Hold hold(mock_hip().mutex);
  --mock_hip().open_handles;
  delete made;
  return 0;
}

}  // namespace

MockHip& mock_hip() {
  static auto* const state = new MockHip;
  return *state;
}

extern "C" {

int hipInit(unsigned flags) { return flags == 0 ? 0 : fail(kInvalidValue); }
int hipRuntimeGetVersion(int* version) { return *version = mock_hip().version, 0; }
int hipPeekAtLastError() { return last_error; }
int hipGetLastError() { return std::exchange(last_error, 0); }
int hipGetDeviceCount(int* count) { return *count = kGpus.size(), 0; }
int hipGetDevice(int* device) { return *device = current, 0; }
int hipSetDevice(int device) { return current = device, 0; }
int hipDrvGetErrorName(int /*error*/, const char** name) { return *name = "hipErrorMock", 0; }
int hipDrvGetErrorString(int /*error*/, const char** text) { return *text = "a mock's error", 0; }

int hipGetDevicePropertiesR0600(char* properties, int device) {
  std::memset(properties, 0x55, 1472);
  std::memcpy(properties, "Mock", 5);
  std::memcpy(properties + 288, &kMemoryBytes, 8);
  const char* architecture = kGpus.at(device).architecture;
  std::memcpy(properties + 1160, architecture, std::strlen(architecture) + 1);
  return 0;
}

int hipDeviceGetAttribute(int* value, int which, int device) {
  const MockGpu& gpu = kGpus.at(device);
  const std::map<int, int> known{{10, 1},     {57, 2048},           {63, gpu.units},
                                 {74, 65536}, {87, gpu.wave_lanes}, {10017, gpu.clock_kilohertz}};
  return known.contains(which) ? (*value = known.at(which), 0) : kInvalidValue;
}

int hipDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return *least = 1, *greatest = -1, 0;
}

int hipStreamCreateWithPriority(MockStream** stream, unsigned flags, int priority) {
  const Hold hold(mock_hip().mutex);
  require(flags == 1, "a stream that the null stream waits for");
  streams.push_back(*stream = new MockStream{current, priority, nullptr});
  mock_hip().open_handles += priority > 0 ? 1 : 0;
  return 0;
}

int hipStreamDestroy(MockStream* stream) {
  {
    const Hold hold(mock_hip().mutex);
    std::erase(streams, stream);
  }
  return destroy(stream);
}

int hipStreamQuery(MockStream* stream) {
  const Hold hold(mock_hip().mutex);
  require(mock_hip().capturing_stream == nullptr || capture_mode == 2,
          "a query that breaks a capture");
  if (mock_hip().on_query) mock_hip().on_query();
  return stream != nullptr && stream->busy() ? kNotReady : 0;
}

int hipStreamSynchronize(MockStream* stream) {
  const Hold hold(mock_hip().mutex);
  require(!stream->busy(), "a wait for a running kernel");
  return 0;
}

int hipThreadExchangeStreamCaptureMode(int* mode) { return std::swap(*mode, capture_mode), 0; }

int hipStreamGetCaptureInfo_v2(void* stream, int* status, void* /*id*/, void** graph,
                               void* /*dependencies*/, void* /*count*/) {
  if (graph != nullptr) *graph = stream;
  return *status = stream != nullptr && stream == mock_hip().capturing_stream ? 1 : 0, 0;
}

using UserObject = std::function<void()>;

int hipUserObjectCreate(UserObject** object, void* data, void (*destroy)(void*),
                        unsigned references, unsigned flags) {
  if (references != 1 || flags != 1) return fail(kInvalidValue);
  return *object = new UserObject([=] { destroy(data); }), 0;
}

int hipUserObjectRelease(UserObject* object, unsigned /*references*/) {
  return (*std::unique_ptr<UserObject>(object))(), 0;
}

int hipGraphRetainUserObject(void* graph, UserObject* object, unsigned references, unsigned flags) {
  if (graph != mock_hip().capturing_stream || references != 1 || flags != 1)
    return fail(kInvalidValue);
  return mock_hip().graph_objects.push_back(*std::unique_ptr<UserObject>(object)), 0;
}

int hipEventCreateWithFlags(MockStream** event, unsigned flags) {
  return flags == 2 ? make(event, {}) : kInvalidValue;
}
int hipEventDestroy(MockStream* event) { return destroy(event); }

int hipEventRecord(MockStream* event, MockStream* stream) {
  const Hold hold(mock_hip().mutex);
  event->latest = stream != nullptr ? stream->latest : nullptr;
  return 0;
}

/// The launches of all streams run in turn anyway.
int hipStreamWaitEvent(MockStream* /*stream*/, MockStream* /*event*/, unsigned flags) {
  return flags == 0 ? 0 : kInvalidValue;
}

int hipMemGetInfo(std::size_t* free, std::size_t* total) {
  return *free = kMemoryBytes / 2, *total = kMemoryBytes, 0;
}

int hipExtMallocWithFlags(void** address, std::size_t bytes, unsigned flags) {
  const Hold hold(mock_hip().mutex);
  require(flags == 3, "device memory that may be coherent only between kernels");
  if (bytes > kMemoryBytes / 2) return fail(kOutOfMemory);
  mock_hip().device_blocks[static_cast<char*>(*address = garbage(bytes))] = bytes;
  return 0;
}

int hipFree(char* address) {
  const Hold hold(mock_hip().mutex);
  for (const MockStream* stream : streams)
    require(stream->device != current || !stream->busy(), "hipFree while a kernel runs");
  require(mock_hip().device_blocks.erase(address) == 1, "hipFree of an unknown address");
  std::free(address);
  return 0;
}

int hipHostMalloc(void** address, std::size_t bytes, unsigned flags) {
  const Hold hold(mock_hip().mutex);
  require(flags == 0x40000003, "host memory that is not mapped and coherent");
  ++mock_hip().open_handles;
  return *address = garbage(bytes), 0;
}

int hipHostFree(void* address) {
  const Hold hold(mock_hip().mutex);
  --mock_hip().open_handles;
  return std::free(address), 0;
}

int hipPointerGetAttribute(const char** seen, int which, const char* address) {
  const Hold hold(mock_hip().mutex);
  for (const auto& [start, bytes] : mock_hip().device_blocks) {
    if (which == 3 && address >= start && address < start + bytes) return *seen = address, 0;
  }
  return fail(kInvalidValue);
}

int hipMemsetD8Async(void* to, unsigned char value, std::size_t bytes, MockStream* stream) {
  const Hold hold(mock_hip().mutex);
  check_copy_stream(stream);
  return std::memset(to, value, bytes), 0;
}

int hipMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind, MockStream* stream) {
  const Hold hold(mock_hip().mutex);
  check_copy_stream(stream);
  return kind == 4 ? (std::memcpy(to, from, bytes), 0) : kInvalidValue;
}

int hipModuleLoadData(MockModule** module, const Elf64_Ehdr* image) {
  mock_hip().machine =
      std::to_string(image->e_machine) + ":" + std::to_string(image->e_flags & 0xff);
  return make(module, {current, mock_hip().stand_in()});
}
int hipModuleUnload(MockModule* module) { return destroy(module); }

int hipModuleGetFunction(MockModule** function, MockModule* module, const char* name) {
  return *function = module, std::string_view(name) == "reside_kernel" ? 0 : kNotFound;
}

int hipModuleGetGlobal(void** address, std::size_t* bytes, MockModule* module, const char* name) {
  *address = &module->tick_length;
  *bytes = sizeof(module->tick_length);
  return std::string_view(name) == "reside_tick_length" ? 0 : kNotFound;
}

int hipFuncGetAttribute(int* value, int which, MockModule* /*function*/) {
  return *value = kStaticShared, which == 1 ? 0 : kInvalidValue;
}

int hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, MockModule* /*function*/,
                                                       int threads, std::size_t shared) {
  return *blocks = std::min<int>(2048 / threads, 65536 / (kStaticShared + shared)), 0;
}

int hipModuleLaunchCooperativeKernel(MockModule* function, unsigned grid_x, unsigned grid_y,
                                     unsigned grid_z, unsigned block_x, unsigned block_y,
                                     unsigned block_z, unsigned shared, MockStream* stream,
                                     void** arguments) {
  const Hold hold(mock_hip().mutex);
  if (mock_hip().launch_error != 0) return fail(mock_hip().launch_error);
  if (stream != nullptr && stream == mock_hip().capturing_stream) {
    require(mock_hip().version >= 70'000'000, "a launch that runs while its stream is capturing");
    return ++mock_hip().captured_launches, 0;
  }
  const auto& launch = *static_cast<reside::detail::Launch*>(arguments[0]);
  require(function->device == current && stream->device == current, "a launch on another GPU");
  require(grid_y * grid_z * block_y * block_z == 1 && shared == launch.resources.shared_bytes,
          "a launch of the wrong shape");
  mock_hip().block_threads = block_x;
  mock_hip().tick_length = function->tick_length;
  // HIP has one queue for a GPU's cooperative launches.
  for (const MockStream* other : streams) {
    if (other != stream && other->device == current && other->busy())
      function->kernel->follow(*other->latest);
  }
  function->kernel->launch(grid_x, launch);
  stream->latest = function->kernel;
  return 0;
}

}  // extern "C"
