// What the back ends for NVIDIA's and AMD's GPUs share.
#pragma once

#include "backend/backend.hpp"
#include "backend/gpu/context.hpp"
#include "support/fork.hpp"

namespace reside::detail::gpu {

class GpuBackend : public Backend {
 public:
  bool is_busy(Stream stream) final;
  bool is_capturing(Stream stream) final;
  void when_graph_ends(Stream stream, const std::function<void()>& release) override;
  std::shared_ptr<void> allocate(std::size_t bytes, Placement placement) final;
  void require_reachable(void* address, std::size_t bytes) final;
  void copy(void* to, const void* from, std::size_t bytes) final;
  std::unique_ptr<Kernel> load(const std::string& image, unsigned warps,
                               const std::shared_ptr<CpuHooks>& hooks) final;

 protected:
  GpuBackend(const Api& api, int device) : api_(api), device_(device) {}

  /// Callers: the constructor. It fills in DeviceInfo::shared_bytes.
  void describe(DeviceInfo info, std::size_t shared_bytes_per_block);

  int device() const { return device_; }
  unsigned attribute(int which) const;

  virtual bool launches_cooperatively() const = 0;
  virtual unsigned block_threads(unsigned warps) const = 0;
  virtual std::unique_ptr<Context> open() const = 0;

 private:
  /// Made on first use, since a context takes a good part of a second and listing GPUs needs none.
  Context& context();
  void require_own_process() const;

  const Api& api_;
  int device_;
  unsigned fork_depth_ = fork_depth();
  std::size_t shared_bytes_per_block_ = 0;
  std::mutex mutex_;
  std::unique_ptr<Context> context_;
};

/// One Gpu(ordinal) for each device, which are never destroyed. Throws `none` if there is no
/// device.
template <class Gpu>
const std::vector<Backend*>* make_backends(const Api& api, const char* none) {
  int count = 0;
  api.check(api.device_count(&count), "count the GPUs");
  if (count == 0) throw Error(none);
  auto all = std::make_unique<std::vector<Backend*>>();
  for (int ordinal = 0; ordinal < count; ++ordinal) all->push_back(new Gpu(ordinal));
  return all.release();
}

}  // namespace reside::detail::gpu
