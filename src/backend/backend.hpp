// What the runtime needs from a kind of device. Every function throws Error when the device fails,
// and no destructor throws.
#pragma once

#include <functional>
#include <memory>
#include <reside/device.hpp>

#include "backend/examination.hpp"

namespace reside::detail {

enum class Placement {
  device,
  mapped,  ///< Host memory that the device reaches at the same address.
};

/// Copies may run beside a kernel.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual void* address() const = 0;
  virtual bool borrowed() const = 0;
  virtual const Backend& backend() const = 0;
  virtual void read(std::span<std::byte> to, std::size_t offset) const = 0;
  virtual void write(std::span<const std::byte> from, std::size_t offset) = 0;

  /// For words that a kernel may be updating.
  virtual void read_counts(std::span<u64> to, std::size_t offset) const {
    read(std::as_writable_bytes(to), offset);
  }
  virtual void write_count(u64 word, std::size_t offset) {
    write(std::as_bytes(std::span(&word, 1)), offset);
  }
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
  virtual std::size_t max_shared_bytes() const = 0;

  /// How many nodes can be resident at once.
  virtual unsigned max_nodes(std::size_t shared_bytes) const = 0;

  /// Queues a launch behind the earlier ones. All its nodes start together.
  virtual void launch(unsigned nodes, const Launch& launch) = 0;

  /// Makes the next launch also wait for another kernel's launches so far.
  virtual void follow(const Kernel& other) = 0;

  /// The same for the work in a caller's stream, and the other way round.
  virtual void follow(Stream stream) = 0;
  virtual void precede(Stream stream) = 0;

  /// A launch on a caller's stream. Only on the CPU does `running` know about it.
  virtual void launch_on(Stream stream, unsigned nodes, const Launch& launch) = 0;

  /// Whether any launch has yet to end. Any thread may ask, and it never blocks.
  virtual bool running() const = 0;

  /// Whether the kernel prints, and that appears only when it ends.
  virtual bool prints_late() const { return false; }

  /// For a kernel that is not running.
  virtual void flush_prints() const {}

  /// Valid once Signals::faulted is set.
  virtual std::optional<Verdict> verdict() const { return std::nullopt; }
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual const DeviceInfo& info() const = 0;

  /// The most nodes that the hardware could keep on a multiprocessor, given few enough registers.
  /// 1 where the compiler has no say in that.
  virtual unsigned max_crowding(unsigned warps) const = 0;

  /// The most nodes that can be one cluster, or 1.
  virtual unsigned max_cluster() const = 0;

  /// Whether loading a kernel, destroying one and freeing mapped memory wait for all that run.
  virtual bool loads_need_idle() const = 0;

  /// Whether a display would end a kernel that ran for seconds.
  virtual bool has_watchdog() const = 0;

  /// Whether the environment asks for launches that return only when their kernel has ended.
  virtual bool launches_block() const { return false; }

  /// Without them, the calling thread stands for the null stream.
  virtual bool has_streams() const = 0;

  /// Whether a caller's stream has work left. Throws for one that a task can't be ordered with.
  virtual bool is_busy(Stream stream) = 0;

  /// Whether a caller's stream is capturing a graph. Where there are none, it is never busy.
  virtual bool is_capturing(Stream stream) { return is_busy(stream); }

  /// For a stream that is. The driver calls `release` once the graph, its copies and their replays
  /// have all ended, on a thread that must not call the driver.
  virtual void when_graph_ends(Stream /*stream*/, const std::function<void()>& /*release*/) {}

  /// Bytes that start as zeros, aligned to 256. Zeroing may wait for room on the device.
  virtual std::unique_ptr<Memory> allocate(std::size_t bytes, Placement placement) = 0;
  virtual std::unique_ptr<Memory> borrow(void* address, std::size_t bytes) = 0;

  /// `examination` is null, except for `check` on the CPU.
  virtual std::unique_ptr<Kernel> load(const std::string& image, unsigned warps,
                                       const std::shared_ptr<Examination>& examination) = 0;
};

/// Back ends last as long as the process.
Backend& cpu_backend();

/// One for each GPU. Throws an Error that says why if there is none.
const std::vector<Backend*>& cuda_backends();
const std::vector<Backend*>& hip_backends();

}  // namespace reside::detail
