// An open Vulkan device: its objects' lifetimes, its memory and its queue.
#pragma once

#include "probe/vulkan/api.hpp"

namespace reside::probing::vulkan {

/// One of Vulkan's objects. It must not outlive its Gpu.
template <class Object>
using Owned = std::shared_ptr<std::remove_pointer_t<Object>>;

/// A part of a buffer, in bytes.
using Range = VkDescriptorBufferInfo;

/// Every device can bind a range that starts on a multiple of this.
constexpr u64 kAlignment = 256;

constexpr u64 aligned(u64 bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

struct Storage {
  /// Throws Error if the bytes lie outside it.
  Range part(u64 first, u64 count) const;
  Range whole() const { return part(0, bytes); }

  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  u64 bytes = 0;
  u32* mapped = nullptr;  ///< If it is in host memory.
};

struct CommandBuffers {
  Owned<VkCommandPool> pool;
  std::vector<VkCommandBuffer> all;
};

/// What a pipeline barrier makes wait for the work before it.
enum class Before { dispatch, indirect_dispatch, host, anything };

/// How the host waits. Waking from a blocking wait can take longer than the work did.
enum class Wait { no, polling, blocking };

class Gpu {
 public:
  explicit Gpu(const std::string& id);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  const Api& api() const { return api_; }
  const Adapter& adapter() const { return adapter_; }
  VkDevice handle() const { return device_.get(); }

  template <class Object, class Destroy>
  Owned<Object> own(Object object, Destroy destroy) const {
    return {object, [this, destroy](Object old) {
              if (!abandoned_) destroy(handle(), old, nullptr);
            }};
  }

  template <class Object, class Info, class Destroy>
  Owned<Object> make(VkResult (*create)(VkDevice, const Info*, const VkAllocationCallbacks*,
                                        Object*),
                     Destroy destroy, const Info& info, const char* doing) const {
    Object object = nullptr;
    require(create(handle(), &info, nullptr, &object), doing);
    return own(object, destroy);
  }

  Storage allocate(u64 bytes, bool on_host = false) const;

  // These wait for all earlier work, and for their own.
  void clear(const Range& range);
  void copy(const Range& from, const Range& to);
  void upload(std::span<const u32> words, const Range& to);
  std::vector<u32> download(const Range& from);

  CommandBuffers command_buffers(u32 count) const;
  void rewind(const CommandBuffers& buffers) const;
  void begin(VkCommandBuffer commands) const;
  void barrier(VkCommandBuffer commands, Before what) const;
  void end(VkCommandBuffer commands) const;

  /// Throws Failure if the wait passes its deadline, and for every submit after that.
  void submit(VkCommandBuffer commands, Wait wait);

 private:
  void open_device();
  void await_fence(Wait wait) const;
  void run_alone(const std::function<void(VkCommandBuffer)>& record);

  Api api_;
  Adapter adapter_;

  /// Work may still be running, so nothing can be destroyed, and waiting might never end.
  bool abandoned_ = false;

  Owned<VkDevice> device_;
  VkQueue queue_ = nullptr;
  Owned<VkFence> fence_;
  CommandBuffers chores_;
  Storage staging_;
};

}  // namespace reside::probing::vulkan
