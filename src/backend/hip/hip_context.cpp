#include "backend/hip/hip_context.hpp"

#include <algorithm>
#include <map>
#include <reside/device/arch/hip_waves.hpp>

#include "backend/hip/runtime.hpp"

namespace reside::detail::hip {
namespace {

/// Device memory is fine-grained, the only kind that is coherent with the host's copies while a
/// kernel runs. It has no free in stream order, and hipFree waits for every kernel. So a block that
/// is freed while a mesh runs is kept, for another of its size or until no mesh does.
class HipContext final : public gpu::Context {
 public:
  HipContext(int device, unsigned clock_kilohertz)
      : Context(runtime()),
        device_(device),
        tick_length_((u64{1'000'000} << kTickShift) / clock_kilohertz) {
    const gpu::Current current(*this);
    // Streams of one priority share a few hardware queues, and a mesh holds up the one that it is
    // in. So neither our copies nor the caller's ordinary streams have the meshes' priority.
    int greatest = 0;
    api.check(runtime().priority_range(&least_priority_, &greatest), "query a GPU");
    api.check(runtime().create_stream(&stream_, gpu::kStreamNonBlocking, greatest),
              "create a stream");
  }

  int enter() const override {
    int before = device_;
    runtime().get_device(&before);
    if (before != device_) runtime().set_device(device_);
    return before;
  }
  void leave(int entered) const override {
    if (entered != device_) runtime().set_device(entered);
  }

  Handle copy_stream() const override { return stream_; }
  Result copy(Address to, Address from, std::size_t bytes) const override {
    return runtime().copy_async(to, from, bytes, kCopyAnyDirection, stream_);
  }

  Result allocate(void** address, std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    if (const auto block = kept_.extract(bytes)) {
      *address = block.mapped();
      return gpu::kSuccess;
    }
    free_if_idle();
    return runtime().allocate(address, bytes, kDeviceFineGrained);
  }

  void free(void* address, std::size_t bytes) override {
    const std::scoped_lock lock(mutex_);
    kept_.emplace(bytes, address);
    free_if_idle();
  }

  Result allocate_mapped(void** address, std::size_t bytes) const override {
    return api.allocate_host(address, bytes, gpu::kHostPortableAndMapped | kHostCoherent);
  }

  void load(Handle* module, const std::string& image) const override {
    api.check(api.load_module(module, image.data()),
              "load the program (the runtime must be as new as hipRTC)");
    constexpr const char* kOperation = "set the program's clock";
    Address variable = 0;
    std::size_t bytes = 0;
    api.check(runtime().get_variable(&variable, &bytes, *module, "reside_tick_length"), kOperation);
    api.check(copy(variable, reinterpret_cast<Address>(&tick_length_), sizeof(tick_length_)),
              kOperation);
    api.check(api.synchronize_stream(stream_), kOperation);
  }

  /// A kernel may have all of it without asking.
  void allow_shared(Handle /*function*/, std::size_t /*bytes*/) const override {}

  Result create_mesh_stream(Handle* stream) override {
    const std::scoped_lock lock(mutex_);
    const Result result = runtime().create_stream(stream, gpu::kStreamNonBlocking, least_priority_);
    if (result == gpu::kSuccess) mesh_streams_.push_back(*stream);
    return result;
  }

  void destroy_mesh_stream(Handle stream) override {
    const std::scoped_lock lock(mutex_);
    std::erase(mesh_streams_, stream);
    api.destroy_stream(stream);
    free_if_idle();
  }

  /// So that no mesh starts between the look at the streams and hipFree.
  std::unique_lock<std::mutex> lock_for_launch() override { return std::unique_lock(mutex_); }

 private:
  void free_if_idle() {
    const auto busy = [&](Handle stream) { return api.query_stream(stream) == gpu::kNotReady; };
    if (kept_.empty() || std::ranges::any_of(mesh_streams_, busy)) return;
    for (const auto& [bytes, address] : kept_) runtime().free(address);
    kept_.clear();
  }

  int device_;
  u64 tick_length_;
  int least_priority_ = 0;
  Handle stream_ = nullptr;
  std::mutex mutex_;
  std::vector<Handle> mesh_streams_;
  std::multimap<std::size_t, void*> kept_;  ///< By size.
};

}  // namespace

std::unique_ptr<gpu::Context> open_context(int device, unsigned clock_kilohertz) {
  return std::make_unique<HipContext>(device, clock_kilohertz);
}

}  // namespace reside::detail::hip
