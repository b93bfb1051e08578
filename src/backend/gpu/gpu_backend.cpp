#include "backend/gpu/gpu_backend.hpp"

#include <algorithm>
#include <cstring>

#include "backend/gpu/gpu_kernel.hpp"

namespace reside::detail::gpu {
namespace {

Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// For what was started on the context's copy stream.
void finish(const Context& context, Result started, std::string_view operation) {
  context.api.check(started, operation);
  context.api.check(context.api.synchronize_stream(context.copy_stream()), operation);
}

bool captures(const Api& api, Stream stream) {
  int status = 0;
  api.check(api.capture_info(stream.handle(), &status, nullptr, nullptr, nullptr, nullptr),
            "query a stream");
  return status != 0;
}

}  // namespace

bool GpuBackend::is_capturing(Stream stream) {
  const Current current(context());
  return captures(api_, stream);
}

void GpuBackend::when_graph_ends(Stream stream, const std::function<void()>& release) {
  using Release = std::function<void()>;
  constexpr const char* kOperation = "tie a mesh to a graph";
  const Current current(context());
  int status = 0;
  Handle graph = nullptr;
  api_.check(api_.capture_info(stream.handle(), &status, nullptr, &graph, nullptr, nullptr),
             kOperation);
  auto owned = std::make_unique<Release>(release);
  const auto destroy = [](void* function) {
    (*std::unique_ptr<Release>(static_cast<Release*>(function)))();
  };
  Handle object = nullptr;
  api_.check(api_.create_user_object(&object, owned.get(), destroy, 1, kUserObjectNoDestructorSync),
             kOperation);
  [[maybe_unused]] const Release* the_objects = owned.release();
  const Result result = api_.give_to_graph(graph, object, 1, kGraphUserObjectMove);
  if (result != kSuccess) api_.release_user_object(object, 1);
  api_.check(result, kOperation);
}

bool GpuBackend::is_busy(Stream stream) {
  const Current current(context());
  if (captures(api_, stream))
    refuse("the stream is capturing a graph, which can't hold a submitted task. Use Mesh::launch.");
  const Result result = api_.query_stream(stream.handle());
  if (result != kNotReady) api_.check(result, "query a stream");
  return result == kNotReady;
}

std::shared_ptr<void> GpuBackend::allocate(std::size_t bytes, Placement placement) {
  Context& gpu = context();
  const Current current(gpu);
  bytes = std::max<std::size_t>(bytes, 1);
  void* address = nullptr;
  if (placement == Placement::mapped) {
    api_.check(gpu.allocate_mapped(&address, bytes),
               fmt::format("allocate {} bytes of mapped memory", bytes));
    return {std::memset(address, 0, bytes), [&gpu](void* mapped) {
              const Current freeing(gpu);
              gpu.api.free_host(mapped);
            }};
  }
  const Result result = gpu.allocate(&address, bytes);
  if (result == kOutOfMemory) {
    std::size_t free = 0;
    std::size_t total = 0;
    api_.memory_info(&free, &total);
    refuse("cannot allocate {} bytes on {}, which has {} free", bytes, info_.id, free);
  }
  api_.check(result, "allocate device memory");
  std::shared_ptr<void> memory(address, [&gpu, bytes](void* block) {
    const Current freeing(gpu);
    gpu.free(block, bytes);
  });
  finish(gpu, api_.fill_async(address_of(address), 0, bytes, gpu.copy_stream()),
         "clear device memory");
  return memory;
}

void GpuBackend::require_reachable(void* address, std::size_t bytes) {
  const Current current(context());
  if (bytes == 0) return;
  for (const Address at : {address_of(address), address_of(address) + bytes - 1}) {
    Address seen = 0;
    if (api_.pointer_attribute(&seen, kDevicePointer, at) != kSuccess || seen != at) {
      refuse("{} can't reach the {} bytes at {}. Borrow device memory, or pinned host memory.",
             info_.id, bytes, address);
    }
  }
}

void GpuBackend::copy(void* to, const void* from, std::size_t bytes) {
  const Context& gpu = context();
  const Current current(gpu);
  if (bytes != 0) finish(gpu, gpu.copy(address_of(to), address_of(from), bytes), "copy a buffer");
}

std::unique_ptr<Kernel> GpuBackend::load(const std::string& image, unsigned warps,
                                         const std::shared_ptr<CpuHooks>& /*hooks*/) {
  if (!launches_cooperatively())
    refuse("{} can't launch cooperatively, which a mesh needs. Use the device cpu.", info_.id);
  return load_kernel(context(), {info_.multiprocessors, shared_bytes_per_block_}, image,
                     block_threads(warps));
}

void GpuBackend::describe(DeviceInfo info, std::size_t shared_bytes_per_block) {
  constexpr std::size_t kLibrarySharedBytes = 10240;  // At most, whatever a program uses.
  traits_.is_gpu = true;
  info_ = std::move(info);
  info_.shared_bytes = shared_bytes_per_block - kLibrarySharedBytes;
  shared_bytes_per_block_ = shared_bytes_per_block;
}

unsigned GpuBackend::attribute(int which) const {
  require_own_process();
  int value = 0;
  api_.check(api_.device_attribute(&value, which, device_), "query a GPU");
  return value;
}

void GpuBackend::require_own_process() const {
  if (fork_depth_ != fork_depth()) {
    refuse(
        "{} can't be used after a fork, since the parent had opened its driver. Start the child "
        "afresh, as the \"spawn\" of Python's multiprocessing does, or use the device cpu.",
        info_.id);
  }
}

Context& GpuBackend::context() {
  require_own_process();
  const std::scoped_lock lock(mutex_);
  if (!context_) context_ = open();
  return *context_;
}

}  // namespace reside::detail::gpu
