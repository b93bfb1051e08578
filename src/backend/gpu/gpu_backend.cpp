#include "backend/gpu/gpu_backend.hpp"

#include <algorithm>
#include <cstring>

#include "backend/gpu/gpu_kernel.hpp"

namespace reside::detail::gpu {
namespace {

class GpuMemory final : public Memory {
 public:
  GpuMemory(const Backend& backend, Context& context, Placement placement)
      : backend_(backend), context_(context), api_(context.api), placement_(placement) {}

  ~GpuMemory() override {
    if (address_ == nullptr || borrowed_) return;
    const Current current(context_);
    if (placement_ == Placement::mapped) {
      api_.free_host(address_);
    } else {
      context_.free(address_, bytes_);
    }
  }

  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;

  void allocate(std::size_t bytes) {
    const Current current(context_);
    bytes_ = bytes;
    if (placement_ == Placement::mapped) {
      api_.check(context_.allocate_mapped(&address_, bytes),
                 fmt::format("allocate {} bytes of mapped memory", bytes));
      std::memset(address_, 0, bytes);
      return;
    }
    const Result result = context_.allocate(&address_, bytes);
    if (result == kOutOfMemory) {
      std::size_t free = 0;
      std::size_t total = 0;
      api_.memory_info(&free, &total);
      refuse("cannot allocate {} bytes on {}, which has {} free", bytes, backend_.info().id, free);
    }
    api_.check(result, "allocate device memory");
    finish(api_.fill_async(at(0), 0, bytes, context_.copy_stream()), "clear device memory");
  }

  void borrow(void* address, std::size_t bytes) {
    const Current current(context_);
    borrowed_ = true;
    address_ = address;
    if (bytes == 0) return;
    for (const std::size_t offset : {std::size_t{0}, bytes - 1}) {
      Address seen = 0;
      if (api_.pointer_attribute(&seen, kDevicePointer, at(offset)) != kSuccess ||
          seen != at(offset)) {
        refuse("{} can't reach the {} bytes at {}. Borrow device memory, or pinned host memory.",
               backend_.info().id, bytes, address);
      }
    }
  }

  void* address() const override { return address_; }
  bool borrowed() const override { return borrowed_; }
  const Backend& backend() const override { return backend_; }
  void read(std::span<std::byte> to, std::size_t offset) const override {
    copy(reinterpret_cast<Address>(to.data()), at(offset), to.size());
  }
  void write(std::span<const std::byte> from, std::size_t offset) override {
    copy(at(offset), reinterpret_cast<Address>(from.data()), from.size());
  }

 private:
  Address at(std::size_t offset) const { return reinterpret_cast<Address>(address_) + offset; }

  void finish(Result started, std::string_view operation) const {
    api_.check(started, operation);
    api_.check(api_.synchronize_stream(context_.copy_stream()), operation);
  }

  void copy(Address to, Address from, std::size_t bytes) const {
    const Current current(context_);
    if (bytes != 0) finish(context_.copy(to, from, bytes), "copy a buffer");
  }

  const Backend& backend_;
  Context& context_;
  const Api& api_;
  Placement placement_;
  void* address_ = nullptr;
  std::size_t bytes_ = 0;
  bool borrowed_ = false;
};

bool captures(const Api& api, Stream stream) {
  int status = 0;
  api.check(api.capture_status(stream.handle(), &status), "query a stream");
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

std::unique_ptr<Memory> GpuBackend::allocate(std::size_t bytes, Placement placement) {
  auto memory = std::make_unique<GpuMemory>(*this, context(), placement);
  memory->allocate(std::max<std::size_t>(bytes, 1));
  return memory;
}

std::unique_ptr<Memory> GpuBackend::borrow(void* address, std::size_t bytes) {
  auto memory = std::make_unique<GpuMemory>(*this, context(), Placement::device);
  memory->borrow(address, bytes);
  return memory;
}

std::unique_ptr<Kernel> GpuBackend::load(const std::string& image, unsigned warps,
                                         const std::shared_ptr<Examination>& /*examination*/) {
  if (!launches_cooperatively())
    refuse("{} can't launch cooperatively, which a mesh needs. Use the device cpu.", info_.id);
  return load_kernel(context(), {info_.multiprocessors, shared_bytes_per_block_}, image,
                     block_threads(warps));
}

void GpuBackend::describe(DeviceInfo info, std::size_t shared_bytes_per_block) {
  constexpr std::size_t kLibrarySharedBytes = 10240;  // At most, whatever a program uses.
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
