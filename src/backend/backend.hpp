// What the runtime needs from a kind of device. Every function throws Error when the device fails,
// and no destructor throws.
#pragma once

#include <functional>
#include <memory>
#include <reside/device.hpp>

namespace reside::detail {

class CpuHooks;

enum class Placement {
  device,
  mapped,  ///< Host memory that the device reaches at the same address.
};

/// A fault that the back end found, and not the device code.
struct Verdict {
  Fault::Kind kind;
  std::string predicate;  ///< Follows the task's name in the message.
  Fault::Place place;
};

/// A loaded image, with its own copy of the program's variables. Destroy it only when not running.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// How many nodes can be resident at once.
  virtual unsigned max_nodes(std::size_t shared_bytes) const = 0;

  /// Queues a launch behind the earlier ones, or else in a caller's stream, where `running` knows
  /// of it only after a `follow`. All its nodes start together.
  virtual void launch(unsigned nodes, const Launch& launch, std::optional<Stream> stream = {}) = 0;

  /// Makes the next launch also wait for another kernel's launches so far.
  virtual void follow(const Kernel& other) = 0;

  /// The same for the work in a caller's stream, and the other way round.
  virtual void follow(Stream stream) = 0;
  virtual void precede(Stream stream) = 0;

  /// Whether any launch has yet to end. Any thread may ask, and it never blocks.
  virtual bool running() const = 0;

  /// For a kernel that is not running.
  virtual void flush_prints() const {}

  /// Valid once Signals::faulted is set.
  virtual std::optional<Verdict> verdict() const { return std::nullopt; }

  std::size_t max_shared_bytes = 0;
  bool prints_late = false;  ///< It prints, and that appears only after `flush_prints`.
};

/// What the runtime must know of a device.
struct DeviceTraits {
  /// A GPU has streams. Loading a kernel, destroying one and freeing mapped memory wait for all
  /// that run on it. On the CPU, the calling thread stands for the null stream.
  bool is_gpu = false;
  bool has_watchdog = false;    ///< A display would end a kernel that ran for seconds.
  bool launches_block = false;  ///< The environment makes a launch wait for its kernel's end.
  unsigned max_cluster = 1;     ///< The most nodes that can be one cluster.
};

class Backend {
 public:
  virtual ~Backend() = default;

  const DeviceInfo& info() const { return info_; }
  const DeviceTraits& traits() const { return traits_; }

  /// The most nodes that the hardware could keep on a multiprocessor, given few enough registers.
  /// 1 where the compiler has no say in that.
  virtual unsigned max_crowding(unsigned warps) const = 0;

  /// Both throw for a stream that the device doesn't have. The second also throws for one that is
  /// capturing a graph, which a task can't be ordered with.
  virtual bool is_capturing(Stream stream) = 0;
  virtual bool is_busy(Stream stream) = 0;

  /// For a stream that is capturing. The driver calls `release` once the graph, its copies and
  /// their replays have all ended, on a thread that must not call the driver.
  virtual void when_graph_ends(Stream /*stream*/, const std::function<void()>& /*release*/) {}

  /// Bytes that start as zeros, aligned to 256. Zeroing may wait for room on the device.
  virtual std::shared_ptr<void> allocate(std::size_t bytes, Placement placement) = 0;

  /// Throws unless a kernel can use the caller's memory.
  virtual void require_reachable(void* address, std::size_t bytes) = 0;

  /// Between the host and the device, either way. It may run beside a kernel.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;

  /// The same for words that a kernel may be using.
  virtual void copy_words(u64* to, const u64* from, std::size_t count) {
    copy(to, from, count * sizeof(u64));
  }

  /// `hooks` is null, except for `check` on the CPU.
  virtual std::unique_ptr<Kernel> load(const std::string& image, unsigned warps,
                                       const std::shared_ptr<CpuHooks>& hooks) = 0;

 protected:
  DeviceInfo info_;
  DeviceTraits traits_;
};

/// Back ends last as long as the process.
Backend& cpu_backend();

/// Another CPU, which holds this many threads at once.
Backend& new_cpu_backend(unsigned max_threads);

/// One for each GPU. Throws an Error that says why if there is none.
const std::vector<Backend*>& cuda_backends();
const std::vector<Backend*>& hip_backends();

}  // namespace reside::detail
