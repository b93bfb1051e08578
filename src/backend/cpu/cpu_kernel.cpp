#include "backend/cpu/cpu_kernel.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <deque>
#include <thread>

#include "backend/cpu/fiber_node.hpp"
#include "support/files.hpp"

namespace reside::detail {
namespace {

/// More than any GPU gives a node, so that a program which fits one fits here.
constexpr std::size_t kMaxSharedBytes = 256 << 10;

/// A thread's stack and page tables take about 6 KiB.
constexpr unsigned kMaxFibers = 1U << 18;

/// A private copy of an image. The loader knows a library by its path, so the descriptor in that
/// path stays open, and can't be reused, for as long as the library is loaded.
class Module {
 public:
  explicit Module(const std::string& image) : file_{memfd_create("reside-program", MFD_CLOEXEC)} {
    if (file_.descriptor < 0) refuse("cannot load the program: {}", last_system_error());
    const std::string path = fmt::format(
        "/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(), file_.descriptor);
    write_file(path, image);
    handle_.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
    if (!handle_) refuse("cannot load the program: {}", dlerror());
  }

  void* symbol(const char* name) const { return dlsym(handle_.get(), name); }

 private:
  struct File {
    ~File() { close(descriptor); }
    int descriptor;
  };
  struct Close {
    void operator()(void* handle) const { dlclose(handle); }
  };

  File file_;
  std::unique_ptr<void, Close> handle_;
};

class CpuKernel final : public Kernel {
 public:
  CpuKernel(const std::string& image, unsigned warps, unsigned cores)
      : module_(image),
        entry_(reinterpret_cast<KernelEntry>(module_.symbol("reside_kernel"))),
        warps_(warps),
        cores_(cores) {
    *static_cast<CpuServices*>(module_.symbol("reside_services")) = FiberNode::services();
  }

  std::size_t max_shared_bytes() const override { return kMaxSharedBytes; }
  unsigned max_nodes(std::size_t /*shared_bytes*/) const override {
    return kMaxFibers / (warps_ * kLanes);
  }
  bool running() const override { return working_ != 0; }

  void launch(unsigned nodes, const Launch& launch) override {
    workers_.clear();
    while (nodes_.size() < nodes)
      nodes_.emplace_back(nodes_.size(), nodes, warps_, launch.resources.shared_bytes);
    launch_ = launch;
    const unsigned count = std::min(nodes, cores_);
    for (unsigned first = 0; first < count; ++first) {
      ++working_;
      workers_.emplace_back([this, first, count] { work(first, count); });
    }
  }

 private:
  void work(unsigned first, unsigned stride) {
    std::fesetenv(
        FE_DFL_ENV);  // The thread that launched may flush subnormals, or round otherwise.
    std::vector<FiberNode*> own;
    for (std::size_t node = first; node < nodes_.size(); node += stride)
      own.push_back(&nodes_[node]);
    for (FiberNode* node : own) node->start(entry_, launch_);
    while (!own.empty()) {
      bool progress = false;
      for (FiberNode* node : own) progress = node->run() || progress;
      std::erase_if(own, [](const FiberNode* node) { return node->finished(); });
      if (!progress) std::this_thread::yield();
    }
    --working_;
  }

  Module module_;
  KernelEntry entry_;
  unsigned warps_;
  unsigned cores_;
  Launch launch_{};
  std::deque<FiberNode> nodes_;
  std::atomic<unsigned> working_ = 0;
  std::vector<std::jthread> workers_;
};

}  // namespace

std::unique_ptr<Kernel> load_cpu_kernel(const std::string& image, unsigned warps, unsigned cores) {
  return std::make_unique<CpuKernel>(image, warps, cores);
}

}  // namespace reside::detail
