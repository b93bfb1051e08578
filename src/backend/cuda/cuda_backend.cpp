#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <reside/detail/cluster_size.hpp>

#include "backend/cuda/cuda_kernel.hpp"

namespace reside::detail {
namespace cuda {
namespace {

/// The primary context, which the rest of the process shares, and a stream for our copies.
struct Primary {
  Handle context = nullptr;
  Handle stream = nullptr;
};

/// Device memory is allocated and freed in stream order, because a plain free would wait for every
/// running kernel, and a busy mesh never ends.
class CudaMemory final : public Memory {
 public:
  CudaMemory(const Backend& backend, Primary primary, Placement placement)
      : backend_(backend), primary_(primary), placement_(placement) {}

  ~CudaMemory() override {
    if (address_ == nullptr || borrowed_) return;
    const ContextScope scope(primary_.context);
    if (placement_ == Placement::mapped) {
      driver().free_host(address_);
    } else {
      driver().free_async(at(0), primary_.stream);
    }
  }

  CudaMemory(const CudaMemory&) = delete;
  CudaMemory& operator=(const CudaMemory&) = delete;

  void allocate(std::size_t bytes) {
    const Driver& api = driver();
    const ContextScope scope(primary_.context);
    if (placement_ == Placement::mapped) {
      api.check(api.allocate_host(&address_, bytes, kHostPortableAndMapped),
                fmt::format("allocate {} bytes of mapped memory", bytes));
      std::memset(address_, 0, bytes);
      return;
    }
    const Result result =
        api.allocate_async(reinterpret_cast<Address*>(&address_), bytes, primary_.stream);
    if (result == kOutOfMemory) {
      std::size_t free = 0;
      std::size_t total = 0;
      api.memory_info(&free, &total);
      refuse("cannot allocate {} bytes on {}, which has {} free", bytes, backend_.info().id, free);
    }
    api.check(result, "allocate device memory");
    finish(api.fill_async(at(0), 0, bytes, primary_.stream), "clear device memory");
  }

  void borrow(void* address, std::size_t bytes) {
    const ContextScope scope(primary_.context);
    borrowed_ = true;
    address_ = address;
    if (bytes == 0) return;
    for (const std::size_t offset : {std::size_t{0}, bytes - 1}) {
      Address seen = 0;
      if (driver().pointer_attribute(&seen, kDevicePointer, at(offset)) != kSuccess ||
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
    driver().check(started, operation);
    driver().check(driver().synchronize_stream(primary_.stream), operation);
  }

  void copy(Address to, Address from, std::size_t bytes) const {
    const ContextScope scope(primary_.context);
    if (bytes != 0) finish(driver().copy_async(to, from, bytes, primary_.stream), "copy a buffer");
  }

  const Backend& backend_;
  Primary primary_;
  Placement placement_;
  void* address_ = nullptr;
  bool borrowed_ = false;
};

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(int ordinal) {
    const Driver& api = driver();
    api.check(api.get_device(&device_, ordinal), "open a GPU");
    std::array<char, 256> name{};
    api.check(api.device_name(name.data(), name.size(), device_), "query a GPU");
    info_ = {fmt::format("cuda:{}", ordinal), name.data(),
             fmt::format("sm_{}{}", attribute(kCapabilityMajor), attribute(kCapabilityMinor)),
             attribute(kMultiprocessors)};
    api.check(api.device_memory(&info_.memory_bytes, device_), "query a GPU");
    constexpr std::size_t kLibrarySharedBytes = 10240;  // At most, whatever a program uses.
    info_.shared_bytes = attribute(kSharedBytesPerBlockOptIn) - kLibrarySharedBytes;
  }

  const DeviceInfo& info() const override { return info_; }

  unsigned max_crowding(unsigned warps) const override {
    return std::min(attribute(kBlocksPerMultiprocessor),
                    attribute(kThreadsPerMultiprocessor) / (warps * kLanes));
  }

  unsigned max_cluster() const override {
    return largest_cluster(attribute(kClusterLaunch) != 0, info_.multiprocessors);
  }

  bool loads_need_idle() const override { return true; }
  bool has_streams() const override { return true; }
  bool has_watchdog() const override { return attribute(kWatchdog) != 0; }

  bool is_busy(Stream stream) override {
    const ContextScope scope(primary().context);
    int capturing = 0;
    driver().check(driver().capture_status(stream.handle(), &capturing), "query a stream");
    if (capturing != 0)
      refuse(
          "the stream is capturing a graph, which can't hold a submitted task. Use Mesh::launch.");
    const Result result = driver().query_stream(stream.handle());
    if (result != kNotReady) driver().check(result, "query a stream");
    return result == kNotReady;
  }

  std::unique_ptr<Memory> borrow(void* address, std::size_t bytes) override {
    auto memory = std::make_unique<CudaMemory>(*this, primary(), Placement::device);
    memory->borrow(address, bytes);
    return memory;
  }

  std::unique_ptr<Memory> allocate(std::size_t bytes, Placement placement) override {
    auto memory = std::make_unique<CudaMemory>(*this, primary(), placement);
    memory->allocate(std::max<std::size_t>(bytes, 1));
    return memory;
  }

  std::unique_ptr<Kernel> load(const std::string& image, unsigned warps,
                               const std::shared_ptr<Examination>& /*examination*/) override {
    if (attribute(kCooperativeLaunch) == 0)
      refuse("{} can't launch cooperatively, which a mesh needs. Use the device cpu.", info_.id);
    return load_kernel(primary().context,
                       {info_.multiprocessors, attribute(kSharedBytesPerBlockOptIn)}, image, warps);
  }

 private:
  unsigned attribute(int which) const {
    int value = 0;
    driver().check(driver().device_attribute(&value, which, device_), "query a GPU");
    return value;
  }

  /// Made on first use, since a context takes a good part of a second and listing GPUs needs none.
  Primary primary() {
    const std::scoped_lock lock(mutex_);
    if (primary_.stream == nullptr) {
      driver().check(driver().retain_primary_context(&primary_.context, device_),
                     "create a context");
      const ContextScope scope(primary_.context);
      driver().check(driver().create_stream(&primary_.stream, kStreamNonBlocking),
                     "create a stream");
    }
    return primary_;
  }

  int device_ = 0;
  DeviceInfo info_;
  std::mutex mutex_;
  Primary primary_;
};

}  // namespace
}  // namespace cuda

const std::vector<Backend*>& cuda_backends() {
  static const auto* const backends = [] {
    int count = 0;
    cuda::driver().check(cuda::driver().device_count(&count), "count the GPUs");
    if (count == 0)
      refuse("the NVIDIA driver sees no GPU. Check CUDA_VISIBLE_DEVICES, or use the device cpu.");
    auto all = std::make_unique<std::vector<Backend*>>();
    for (int ordinal = 0; ordinal < count; ++ordinal)
      all->push_back(new cuda::CudaBackend(ordinal));
    return all.release();
  }();
  return *backends;
}

}  // namespace reside::detail
