#include "backend/cpu/cpu_kernel.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <deque>
#include <thread>

#include "backend/cpu/crash.hpp"
#include "backend/cpu/fiber_node.hpp"
#include "backend/cpu/launch_queue.hpp"
#include "backend/cpu/loop_watch.hpp"
#include "backend/cpu/preemption.hpp"
#include "support/files.hpp"

namespace reside::detail {
namespace {

/// A private copy of an image. The loader knows a library by its path, so the descriptor in that
/// path stays open, and can't be reused, for as long as the library is loaded.
class Module {
 public:
  explicit Module(const std::string& image) : file_{memfd_create("reside-program", MFD_CLOEXEC)} {
    if (file_.descriptor < 0) refuse("cannot load the program: {}", last_system_error());
    path_ = fmt::format("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(),
                        file_.descriptor);
    write_file(path_, image);
    handle_.reset(dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL));
    if (!handle_) refuse("cannot load the program: {}", dlerror());
  }

  const std::string& path() const { return path_; }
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
  std::string path_;
  std::unique_ptr<void, Close> handle_;
};

class CpuKernel final : public Kernel {
 public:
  CpuKernel(const std::string& image, unsigned warps, CpuLimits limits,
            const std::shared_ptr<CpuHooks>& hooks)
      : module_(image),
        entry_(reinterpret_cast<KernelEntry>(module_.symbol("reside_kernel"))),
        code_(CodeRange::around(module_.symbol("reside_kernel"))),
        warps_(warps),
        cores_(hooks ? 1 : limits.cores),
        max_threads_(limits.threads),
        hooks_(hooks) {
    max_shared_bytes = kMaxCpuSharedBytes;
    CpuServices& services = *static_cast<CpuServices*>(module_.symbol("reside_services"));
    services = FiberNode::services();
    if (hooks) hooks->on_load(module_.path(), code_, services);
  }

  unsigned max_nodes(std::size_t /*shared_bytes*/) const override {
    return max_threads_ / (warps_ * kLanes);
  }
  bool running() const override { return !launches_.idle(); }
  std::optional<Verdict> verdict() const override { return verdict_; }

  void launch(unsigned nodes, const Launch& launch, std::optional<Stream> /*stream*/) override {
    std::vector<FiberNode*> active(launch.one_task_nodes != 0 ? launch.one_task_nodes : nodes);
    while (nodes_.size() < active.size())
      nodes_.emplace_back(nodes_.size(), nodes, warps_, on_chip_bytes(launch), hooks_.get());
    for (std::size_t node = 0; node < active.size(); ++node) active[node] = &nodes_[node];
    launches_.add([this, active, launch] { run(active, launch); });
  }

  void follow(const Kernel& other) override {
    launches_.follow(static_cast<const CpuKernel&>(other).launches_);
  }

  // The one stream is the calling thread, which is never busy and waits by itself.
  void follow(Stream /*stream*/) override {}
  void precede(Stream /*stream*/) override {}

 private:
  void run(const std::vector<FiberNode*>& active, const Launch& launch) {
    if (abandoned_) return;
    launch_ = launch;
    std::vector<std::vector<FiberNode*>> shares(std::min<std::size_t>(active.size(), cores_));
    for (FiberNode* node : active) shares[node->index() % shares.size()].push_back(node);
    std::vector<std::jthread> workers;
    for (std::size_t i = 1; i < shares.size(); ++i)
      workers.emplace_back([&, i] { work(shares[i]); });
    work(shares[0]);
  }

  void work(std::vector<FiberNode*>& own) {
    // The thread that launched may flush subnormals, or round otherwise.
    std::fesetenv(FE_DFL_ENV);
    const Preemption preemption(code_, FiberNode::hold);
    for (FiberNode* node : own) node->start(entry_, launch_);
    if (hooks_) hooks_->on_launch(launch_, own);
    LoopWatch loops(module_.path(), code_, launch_.device->grid.alarm, launch_.host->signals);
    const std::optional<Verdict> crash = survive_crash([&] { take_turns(own, loops); });
    if (loops.has_ended_any()) abandoned_ = true;
    if (crash) conclude(*crash);
  }

  void take_turns(std::vector<FiberNode*>& own, LoopWatch& loops) {
    while (!own.empty()) {
      if (const auto verdict = hooks_ ? hooks_->on_round(own) : std::nullopt)
        return conclude(*verdict);
      bool progress = false;
      for (auto next = own.rbegin(); next != own.rend(); ++next) {
        for (FiberNode& node = **next; !node.finished();) {
          progress = node.run() || progress;
          loops.after_turn(node, own);
          // The order of a check must not depend on the time.
          if (!hooks_ || node.held() == nullptr) break;
        }
      }
      std::erase_if(own, [](const FiberNode* node) { return node->finished(); });
      if (!hooks_ && !progress) std::this_thread::yield();
    }
  }

  /// Does for an abandoned worker what record_fault does on the device.
  void conclude(const Verdict& verdict) {
    Alarm& alarm = launch_.device->grid.alarm;
    if (std::atomic_ref(alarm.claimed).exchange(1) == 0) {
      verdict_ = verdict;
      std::atomic_ref(launch_.host->signals.faulted).store(1);
    }
    std::atomic_ref(alarm.halt).store(1);
    abandoned_ = true;
  }

  Module module_;
  KernelEntry entry_;
  CodeRange code_;
  unsigned warps_;
  unsigned cores_;
  unsigned max_threads_;
  std::shared_ptr<CpuHooks> hooks_;
  Launch launch_{};
  std::optional<Verdict> verdict_;
  std::deque<FiberNode> nodes_;
  std::atomic<bool> abandoned_ = false;  ///< Some fibers stand in the middle of a launch.
  LaunchQueue launches_;
};

}  // namespace

std::unique_ptr<Kernel> load_cpu_kernel(const std::string& image, unsigned warps, CpuLimits limits,
                                        const std::shared_ptr<CpuHooks>& hooks) {
  return std::make_unique<CpuKernel>(image, warps, limits, hooks);
}

}  // namespace reside::detail
