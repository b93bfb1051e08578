#include "probe/launcher.hpp"

#include "driver/cuda.hpp"

namespace reside::probing {
namespace {

using namespace detail::cuda;
using detail::refuse;

struct Gpu {
  explicit Gpu(const std::string& id) {
    driver().check(driver().get_device(&number, std::stoi(id.substr(id.find(':') + 1))),
                   "open a GPU");
    driver().check(driver().retain_primary_context(&context, number), "create a context");
  }

  u32 attribute(int which) const {
    int value = 0;
    driver().check(driver().device_attribute(&value, which, number), "query a GPU");
    return value;
  }

  int number = 0;
  Handle context = nullptr;
};

void require_programmatic_edges(const Gpu& gpu) {
  if (gpu.attribute(kCapabilityMajor) < 9)
    refuse("programmatic dependent launch needs compute capability 9.0");
  int version = 0;
  driver().check(driver().version(&version), "query its version");
  if (version < 12'030) refuse("programmatic edges in a graph need a driver for CUDA 12.3");
}

}  // namespace

Capacity describe_gpu(ProbeDevice& device) {
  const Gpu gpu(device.id);
  // A node's own variables take some of the shared memory.
  constexpr u32 kReservedBytes = 8 << 10;
  device.cache_bytes = gpu.attribute(kL2Bytes);
  device.on_chip_bytes =
      u64{gpu.attribute(kSharedBytesPerBlockOptIn) - kReservedBytes} * device.multiprocessors;
  device.peak_gb_per_s = 2e-6 * gpu.attribute(kMemoryKilohertz) * gpu.attribute(kMemoryBusBits) / 8;
  const ContextScope scope(gpu.context);
  std::size_t free = 0;
  std::size_t total = 0;
  driver().check(driver().memory_info(&free, &total), "query the free memory");
  return {free, gpu.attribute(kThreadsPerMultiprocessor), gpu.attribute(kBlocksPerMultiprocessor),
          false};
}

std::shared_ptr<u32> allocate_mapped(const std::string& device, std::size_t words) {
  const Gpu gpu(device);
  const ContextScope allocating(gpu.context);
  const std::size_t bytes = words * sizeof(u32);
  void* address = nullptr;
  driver().check(driver().allocate_host(&address, bytes, detail::gpu::kHostPortableAndMapped),
                 "allocate mapped memory");
  return {static_cast<u32*>(std::memset(address, 0, bytes)), [context = gpu.context](u32* unused) {
            const ContextScope freeing(context);
            driver().free_host(unused);
          }};
}

struct Launcher::Handles {
  explicit Handles(const std::string& device) : gpu(device) {}
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    const ContextScope scope(gpu.context);
    if (stream != nullptr) api.destroy_stream(stream);
    if (module != nullptr) api.unload_module(module);
  }

  Handle function_for(const KernelLaunch& launch) const {
    Handle function = nullptr;
    api.check(api.get_function(&function, module, launch.kernel.c_str()), "find a kernel");
    if (!launch.cooperative) return function;
    int each = 0;
    api.check(api.occupancy(&each, function, static_cast<int>(launch.shape.threads), 0),
              "query a kernel's occupancy");
    const u32 limit = each * gpu.attribute(kMultiprocessors);
    if (launch.shape.blocks > limit)
      refuse("{} blocks don't fit: this GPU keeps at most {} resident", launch.shape.blocks, limit);
    return function;
  }

  /// Returns the first error, so that a capture can be ended before anything is thrown.
  Result enqueue(std::span<const KernelLaunch> launches, std::span<const Handle> functions,
                 bool programmatic) const {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      const KernelLaunch& launch = launches[i];
      const LaunchAttribute attribute{programmatic ? kLaunchProgrammatic : kLaunchCooperative, {1}};
      const LaunchConfig config{{launch.shape.blocks, 1, 1},
                                {launch.shape.threads, 1, 1},
                                0,
                                stream,
                                &attribute,
                                programmatic || launch.cooperative ? 1U : 0U};
      void* argument = const_cast<std::byte*>(launch.bytes.data());
      const Result result = api.launch(&config, functions[i], &argument, nullptr);
      if (result != kSuccess) return result;
    }
    return kSuccess;
  }

  const detail::cuda::Driver& api = driver();
  Gpu gpu;
  Handle module = nullptr;
  Handle stream = nullptr;
};

Launcher::Launcher(const std::string& device, const std::string& image)
    : handles_(std::make_shared<Handles>(device)) {
  const ContextScope scope(handles_->gpu.context);
  driver().check(driver().load_module(&handles_->module, image.data()), "load the kernels");
  driver().check(driver().create_stream(&handles_->stream, kStreamNonBlocking), "create a stream");
}

std::function<void()> Launcher::record(Way way, std::vector<KernelLaunch> launches) const {
  const auto& api = driver();
  const ContextScope recording(handles_->gpu.context);
  if (way == Way::graph_pdl) require_programmatic_edges(handles_->gpu);
  std::vector<Handle> functions;
  for (const KernelLaunch& launch : launches) functions.push_back(handles_->function_for(launch));

  std::shared_ptr<void> instance;
  if (way != Way::stream) {
    api.check(api.begin_capture(handles_->stream, kCaptureThreadLocal), "capture a graph");
    Result result = handles_->enqueue(launches, functions, way == Way::graph_pdl);
    Handle graph = nullptr;
    const Result ended = api.end_capture(handles_->stream, &graph);
    Handle made = nullptr;
    if (result == kSuccess) result = ended;
    if (result == kSuccess) result = api.instantiate_graph(&made, graph, 0);
    if (graph != nullptr) api.destroy_graph(graph);
    api.check(result, "make a graph");
    instance = {made, [context = handles_->gpu.context](Handle unused) {
                  const ContextScope scope(context);
                  driver().destroy_instance(unused);
                }};
  }
  return [&api, handles = handles_, instance, functions, launches = std::move(launches)] {
    const ContextScope scope(handles->gpu.context);
    api.check(instance ? api.launch_graph(instance.get(), handles->stream)
                       : handles->enqueue(launches, functions, false),
              "launch a kernel");
    api.check(api.synchronize_stream(handles->stream), "run a kernel");
  };
}

void Launcher::await_idle() const {
  const ContextScope scope(handles_->gpu.context);
  driver().check(driver().synchronize_context(), "wait for the GPU");
}

}  // namespace reside::probing
