// A GPU or the CPU, on which to load programs and keep buffers.
#pragma once

#include <ranges>
#include <reside/mesh.hpp>

namespace reside {
namespace detail {
class Backend;
}

struct DeviceInfo {
  std::string id;  ///< "cpu", "cuda:N" or "hip:N".
  std::string name;
  std::string target;            ///< What programs are compiled for: "cpu", or such as "sm_90".
  unsigned multiprocessors = 0;  ///< On the CPU, the cores that this process may use.
  std::size_t memory_bytes = 0;
  std::size_t shared_bytes = 0;  ///< What the manifest of any program can ask for.
};

struct DeviceList {
  std::vector<DeviceInfo> devices;  ///< GPUs first.
  std::vector<std::string> notes;   ///< Why a kind of device is missing, or what it lacks.
};

struct BorrowOptions {
  /// Kept until the buffer, its copies and its slices are gone and their tasks have ended. Any
  /// thread may then drop it, perhaps inside a call of Reside, so that must not use Reside.
  std::shared_ptr<void> owner{};

  /// A task must then take it as const.
  bool read_only = false;

  /// The caller's word that the memory is the GPU's own. It saves asking the driver, and a slower
  /// fence at the end of each task.
  bool in_device_memory = false;
};

/// Pipes for C programs, by the name of the consumer whose inbox each is.
using NamedPipes = std::map<std::string, RawPipe>;

/// A cheap handle that can be copied. Meshes and buffers may outlive it.
class Device {
 public:
  /// "cpu", "cuda[:N]", "hip[:N]", or "auto": the first GPU that can run programs, or else the CPU.
  static Device open(std::string_view id = "auto");
  static DeviceList list();

  bool operator==(const Device&) const = default;

  const DeviceInfo& info() const;

  /// Compiles the program or takes it from the cache, starts its nodes and waits for its init task.
  /// `constants` take precedence over the manifest's. `deadline` is as for Mesh::set_deadline.
  Mesh load(const Program& program, const Constants& constants = {},
            Seconds deadline = kDefaultDeadline) const;
  Mesh load(const std::filesystem::path& folder, const Constants& constants = {},
            Seconds deadline = kDefaultDeadline) const {
    return load(Program::open(folder), constants, deadline);
  }

  /// Loads them in order, so that C programs can find each other, and push to the inboxes that
  /// they feed. A pipe with a program's name is that one's inbox, and one with another name stands
  /// for a consumer, such as the host. Throws Error, and loads none, if record types differ.
  std::vector<Mesh> load_connected(std::span<const Program> programs, const NamedPipes& pipes = {},
                                   Seconds deadline = kDefaultDeadline) const;

  /// Elements whose bytes are zero, in C order. A shape is a count, or such as `{rows, columns}`.
  RawBuffer allocate(Type element, const Shape& shape) const;
  template <class T>
  Buffer<T> allocate(const Shape& shape) const {
    return Buffer<T>(allocate(type_of<T>(), shape));
  }

  /// Zeros in the host's memory, which tasks reach too, but slowly on a GPU. The host may use
  /// address() while they run, with atomic accesses.
  Buffer<std::uint64_t> allocate_on_host(std::size_t words) const;

  template <std::ranges::contiguous_range Values>
  auto upload(const Values& values) const {
    auto buffer = allocate<std::ranges::range_value_t<Values>>(std::ranges::size(values));
    buffer.upload(values);
    return buffer;
  }

  /// A buffer over memory that the device can reach, which the caller or the options' owner keeps
  /// for as long as tasks use it.
  RawBuffer borrow(Type element, void* address, const Shape& shape,
                   BorrowOptions options = {}) const;
  template <class T>
  Buffer<T> borrow(T* address, const Shape& shape, BorrowOptions options = {}) const {
    return Buffer<T>(borrow(type_of<T>(), address, shape, std::move(options)));
  }

  /// The same with any strides. `address` is that of the element whose indices are all 0.
  RawBuffer borrow_strided(Type element, void* address, std::span<const Axis> axes,
                           BorrowOptions options = {}) const;

  /// Whether a stream of this device has work that has not ended, and a wait until it has none.
  /// Both throw Error for a stream that is capturing a graph.
  bool is_busy(Stream stream) const;
  void wait(Stream stream) const;

 private:
  friend struct detail::Internals;
  explicit Device(detail::Backend& backend) : backend_(&backend) {}

  detail::Backend* backend_;
};

}  // namespace reside
