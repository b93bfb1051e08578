#include "backend/hip/hip_context.hpp"

#include <reside/device/arch/hip/waves.hpp>

#include "driver/hip.hpp"

namespace reside::detail::hip {
namespace {

/// Device memory is uncached, which makes it coherent with the host's copies while a kernel runs.
/// Fine-grained memory is that too, but without XGMI the runtime may give ordinary memory for it.
class HipContext final : public gpu::Context {
 public:
  HipContext(int device, unsigned clock_kilohertz)
      : Context(runtime()),
        device_(device),
        tick_length_((u64{1'000'000} << kTickShift) / clock_kilohertz) {
    deferred_frees.emplace(api);
    const gpu::Current current(*this);
    // Streams of one priority share a few hardware queues, and a mesh holds up the one that it is
    // in. So neither our copies nor the caller's ordinary streams have the meshes' priority.
    int greatest = 0;
    api.check(runtime().priority_range(&least_priority_, &greatest), "query a GPU");
    api.check(runtime().create_stream(&stream_, gpu::kStreamNonBlocking, greatest),
              "create a stream");
  }

  int enter() const override {
    const bool had_error = runtime().peek_at_error() != gpu::kSuccess;
    int before = device_;
    runtime().get_device(&before);
    if (before != device_) runtime().set_device(device_);
    return 2 * before + (had_error ? 1 : 0);
  }

  /// From ROCm 7 a thread keeps an error until it is taken, so the caller's next check of its own
  /// work would find one that we expected. An error that the caller had before is left to it.
  void leave(int entered) const override {
    if (entered / 2 != device_) runtime().set_device(entered / 2);
    if (entered % 2 == 0) runtime().take_error();
  }

  Handle copy_stream() const override { return stream_; }
  Result copy(Address to, Address from, std::size_t bytes) const override {
    return runtime().copy_async(to, from, bytes, kCopyAnyDirection, stream_);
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
    return runtime().create_stream(stream, gpu::kStreamNonBlocking, least_priority_);
  }

 private:
  Result allocate_new(void** address, std::size_t bytes) override {
    return runtime().allocate(address, bytes, kDeviceUncached);
  }

  int device_;
  u64 tick_length_;
  int least_priority_ = 0;
  Handle stream_ = nullptr;
};

}  // namespace

std::unique_ptr<gpu::Context> open_context(int device, unsigned clock_kilohertz) {
  return std::make_unique<HipContext>(device, clock_kilohertz);
}

}  // namespace reside::detail::hip
