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

/// A cheap handle that can be copied. Meshes and buffers may outlive it.
class Device {
 public:
  /// "cpu", "cuda[:N]", "hip[:N]", or "auto": the first GPU that can run programs, or else the CPU.
  static Device open(std::string_view id = "auto");
  static DeviceList list();

  const DeviceInfo& info() const;

  /// Compiles the program or takes it from the cache, starts its nodes and waits for its init task.
  /// `constants` take precedence over the manifest's. `deadline` is as for Mesh::set_deadline.
  Mesh load(const Program& program, const Constants& constants = {},
            Seconds deadline = kDefaultDeadline) const;
  Mesh load(const std::filesystem::path& folder, const Constants& constants = {},
            Seconds deadline = kDefaultDeadline) const {
    return load(Program::open(folder), constants, deadline);
  }

  /// Elements whose bytes are zero.
  RawBuffer allocate(Type element, std::size_t count) const;
  template <class T>
  Buffer<T> allocate(std::size_t count) const {
    return Buffer<T>(allocate(type_of<T>(), count));
  }

  /// A buffer over memory that the device can reach, which the caller keeps for as long as tasks
  /// use it.
  RawBuffer borrow(Type element, void* address, std::size_t count) const;
  template <class T>
  Buffer<T> borrow(T* address, std::size_t count) const {
    return Buffer<T>(borrow(type_of<T>(), address, count));
  }

  template <std::ranges::contiguous_range Values>
  auto upload(const Values& values) const {
    auto buffer = allocate<std::ranges::range_value_t<Values>>(std::ranges::size(values));
    buffer.upload(values);
    return buffer;
  }

 private:
  friend struct detail::Internals;
  explicit Device(detail::Backend& backend) : backend_(&backend) {}

  detail::Backend* backend_;
};

}  // namespace reside
