// What the runtime needs from a kind of device. Every function throws Error when the device fails,
// and no destructor throws.
#pragma once

#include <memory>
#include <reside/device.hpp>

#include "backend/examination.hpp"

namespace reside::detail {

enum class Placement {
  device,
  mapped,  ///< Host memory that the device reaches at the same address.
};

/// Bytes that start as zeros, aligned to 256. Copies may run beside a kernel.
class Memory {
 public:
  virtual ~Memory() = default;
  virtual void* address() const = 0;
  virtual const Backend& backend() const = 0;
  virtual void read(std::span<std::byte> to, std::size_t offset) const = 0;
  virtual void write(std::span<const std::byte> from, std::size_t offset) = 0;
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

  /// Starts all nodes together. The launch before must have ended.
  virtual void launch(unsigned nodes, const Launch& launch) = 0;

  /// Any thread may ask. Once it says no, what the kernel printed has appeared.
  virtual bool running() const = 0;

  /// Whether the kernel prints, and that appears only when it ends.
  virtual bool prints_late() const { return false; }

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

  virtual std::unique_ptr<Memory> allocate(std::size_t bytes, Placement placement) = 0;

  /// `examination` is null, except for `check` on the CPU.
  virtual std::unique_ptr<Kernel> load(const std::string& image, unsigned warps,
                                       const std::shared_ptr<Examination>& examination) = 0;
};

/// Back ends last as long as the process.
Backend& cpu_backend();

/// One for each GPU. Throws an Error that says why if there is none.
const std::vector<Backend*>& cuda_backends();

}  // namespace reside::detail
