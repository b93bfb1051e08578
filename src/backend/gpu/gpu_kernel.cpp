#include "backend/gpu/gpu_kernel.hpp"

namespace reside::detail::gpu {
namespace {

class GpuKernel final : public Kernel {
 public:
  GpuKernel(Context& context, KernelLimits limits, unsigned block_threads)
      : context_(context), api_(context.api), limits_(limits), threads_(block_threads) {}

  ~GpuKernel() override {
    const Current current(context_);
    if (event_ != nullptr) api_.destroy_event(event_);
    if (context_.deferred_frees) context_.deferred_frees->remove_mesh_stream(stream_);
    if (stream_ != nullptr) api_.destroy_stream(stream_);
    if (module_ != nullptr) api_.unload_module(module_);
  }

  GpuKernel(const GpuKernel&) = delete;
  GpuKernel& operator=(const GpuKernel&) = delete;

  void load(const std::string& image) {
    const Current current(context_);
    context_.load(&module_, image);
    api_.check(api_.get_function(&function_, module_, "reside_kernel"),
               "find the program's kernel");
    int taken = 0;
    api_.check(api_.function_attribute(&taken, kStaticSharedBytes, function_), "query the kernel");
    max_shared_bytes = limits_.shared_bytes_per_block - taken;
    context_.allow_shared(function_, max_shared_bytes);
    api_.check(context_.create_mesh_stream(&stream_), "create a stream");
    if (context_.deferred_frees) context_.deferred_frees->add_mesh_stream(stream_);
    api_.check(api_.create_event(&event_, kEventWithoutTiming), "create an event");
    // HIP prints at once, and by another name.
    prints_late = image.find("vprintf") != std::string::npos;
  }

  unsigned max_nodes(std::size_t shared_bytes) const override {
    const Current current(context_);
    int each = 0;
    api_.check(api_.occupancy(&each, function_, static_cast<int>(threads_), shared_bytes),
               "query the kernel's occupancy");
    return each * limits_.multiprocessors;
  }

  void follow(const Kernel& other) override {
    order(static_cast<const GpuKernel&>(other).stream_, stream_);
  }
  void follow(Stream stream) override { order(stream.handle(), stream_); }
  void precede(Stream stream) override { order(stream_, stream.handle()); }

  void launch(unsigned nodes, const Launch& launch, std::optional<Stream> stream) override {
    const Current current(context_);
    std::unique_lock<std::mutex> lock;
    if (context_.deferred_frees) lock = context_.deferred_frees->lock_for_launch();
    void* argument = const_cast<Launch*>(&launch);
    api_.check(api_.launch_cooperative(function_, nodes, 1, 1, threads_, 1, 1,
                                       static_cast<unsigned>(on_chip_bytes(launch)),
                                       stream ? stream->handle() : stream_, &argument),
               "launch the mesh");
  }

  bool running() const override {
    const Current current(context_);
    const Result result = api_.query_stream(stream_);
    if (result == kNotReady) return true;
    api_.check(result, "run the mesh");
    return false;
  }

  void flush_prints() const override {
    const Current current(context_);
    if (prints_late) api_.synchronize_stream(stream_);
  }

 private:
  void order(Handle first, Handle then) {
    const Current current(context_);
    api_.check(api_.record_event(event_, first), "order a mesh with a stream");
    api_.check(api_.await_event(then, event_, 0), "order a mesh with a stream");
  }

  Context& context_;
  const Api& api_;
  KernelLimits limits_;
  unsigned threads_;
  Handle module_ = nullptr;
  Handle function_ = nullptr;
  Handle stream_ = nullptr;
  Handle event_ = nullptr;
};

}  // namespace

std::unique_ptr<Kernel> load_kernel(Context& context, KernelLimits limits, const std::string& image,
                                    unsigned block_threads) {
  auto kernel = std::make_unique<GpuKernel>(context, limits, block_threads);
  kernel->load(image);
  return kernel;
}

}  // namespace reside::detail::gpu
