#include "backend/cuda/cuda_kernel.hpp"

namespace reside::detail::cuda {
namespace {

class CudaKernel final : public Kernel {
 public:
  CudaKernel(Handle context, KernelLimits limits, unsigned warps)
      : context_(context), limits_(limits), threads_(warps * kLanes) {}

  ~CudaKernel() override {
    const ContextScope scope(context_);
    if (event_ != nullptr) driver().destroy_event(event_);
    if (stream_ != nullptr) driver().destroy_stream(stream_);
    if (module_ != nullptr) driver().unload_module(module_);
  }

  CudaKernel(const CudaKernel&) = delete;
  CudaKernel& operator=(const CudaKernel&) = delete;

  void load(const std::string& image) {
    const Driver& api = driver();
    const ContextScope scope(context_);
    api.check(api.load_module(&module_, image.data()),
              "load the program (the driver must be as new as NVRTC's major version)");
    api.check(api.get_function(&function_, module_, "reside_kernel"), "find the program's kernel");
    int taken = 0;
    api.check(api.function_attribute(&taken, kStaticSharedBytes, function_), "query the kernel");
    max_shared_bytes_ = limits_.shared_bytes_per_block - taken;
    api.check(api.set_function_attribute(function_, kMaxDynamicSharedBytes,
                                         static_cast<int>(max_shared_bytes_)),
              "allow shared memory");
    api.check(api.create_stream(&stream_, kStreamNonBlocking), "create a stream");
    api.check(api.create_event(&event_, kEventWithoutTiming), "create an event");
    prints_ = image.find("vprintf") != std::string::npos;
  }

  std::size_t max_shared_bytes() const override { return max_shared_bytes_; }

  unsigned max_nodes(std::size_t shared_bytes) const override {
    const ContextScope scope(context_);
    int each = 0;
    driver().check(driver().occupancy(&each, function_, static_cast<int>(threads_), shared_bytes),
                   "query the kernel's occupancy");
    return each * limits_.multiprocessors;
  }

  void launch(unsigned nodes, const Launch& launch) override {
    launch_on(Stream(stream_), nodes, launch);
  }

  void follow(const Kernel& other) override {
    order(static_cast<const CudaKernel&>(other).stream_, stream_);
  }
  void follow(Stream stream) override { order(stream.handle(), stream_); }
  void precede(Stream stream) override { order(stream_, stream.handle()); }

  void launch_on(Stream stream, unsigned nodes, const Launch& launch) override {
    const ContextScope scope(context_);
    void* argument = const_cast<Launch*>(&launch);
    driver().check(
        driver().launch_cooperative(function_, nodes, 1, 1, threads_, 1, 1,
                                    launch.resources.shared_bytes, stream.handle(), &argument),
        "launch the mesh");
  }

  bool running() const override {
    const ContextScope scope(context_);
    const Result result = driver().query_stream(stream_);
    if (result == kNotReady) return true;
    driver().check(result, "run the mesh");
    return false;
  }

  void flush_prints() const override {
    const ContextScope scope(context_);
    if (prints_) driver().synchronize_stream(stream_);
  }

  bool prints_late() const override { return prints_; }

 private:
  void order(Handle first, Handle then) {
    const ContextScope scope(context_);
    driver().check(driver().record_event(event_, first), "order a mesh with a stream");
    driver().check(driver().await_event(then, event_, 0), "order a mesh with a stream");
  }

  Handle context_;
  KernelLimits limits_;
  unsigned threads_;
  Handle module_ = nullptr;
  Handle function_ = nullptr;
  Handle stream_ = nullptr;
  Handle event_ = nullptr;
  std::size_t max_shared_bytes_ = 0;
  bool prints_ = false;
};

}  // namespace

std::unique_ptr<Kernel> load_kernel(Handle context, KernelLimits limits, const std::string& image,
                                    unsigned warps) {
  auto kernel = std::make_unique<CudaKernel>(context, limits, warps);
  kernel->load(image);
  return kernel;
}

}  // namespace reside::detail::cuda
